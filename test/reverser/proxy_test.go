package reverser_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// fault may answer a request in the API server's place, or pass it to next.
type fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// proxy stands in front of a lab's real API server, to make it fail in ways
// that a healthy one will not on demand.
type proxy struct {
	*httptest.Server
	// flag makes a command go through the proxy.
	flag  string
	fault atomic.Pointer[fault]
}

func (p *person) startProxy(config *rest.Config) *proxy {
	p.Helper()
	target, _ := url.Parse(config.Host)
	transport, err := rest.TransportFor(config)
	if err != nil {
		p.Fatal(err)
	}
	next := httputil.NewSingleHostReverseProxy(target)
	next.Transport, next.FlushInterval, next.ErrorLog = transport, -1, log.New(io.Discard, "", 0)
	x := &proxy{}
	x.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f := x.fault.Load(); f != nil {
			(*f)(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}))
	p.Cleanup(x.Close)
	x.flag = "--kubeconfig=" + p.write("proxied", fmt.Sprintf(
		"{clusters: [{name: a, cluster: {server: %q}}], contexts: [{name: a, context: {cluster: a}}], current-context: a}", x.URL))
	return x
}

func (x *proxy) inject(f fault) { x.fault.Store(&f) }
func (x *proxy) heal()          { x.fault.Store(nil) }

func status(code int, reason metav1.StatusReason) metav1.Status {
	return metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: reason, Message: "injected " + string(reason),
	}
}

func answer(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

// record returns the API server's own answer.
func record(r *http.Request, next http.Handler) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	r.Header.Del("Accept-Encoding")
	next.ServeHTTP(recorder, r)
	return recorder
}
