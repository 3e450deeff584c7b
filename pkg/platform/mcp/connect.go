package mcp

import (
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// largestAnswer bounds a server's answer, in bytes. The SDK bounds each event of a stream.
const largestAnswer = 16 << 20

var errUnauthorized = errors.New("the server answered 401 Unauthorized")

func (l *link) connect() (*sdk.ClientSession, error) {
	ctx, cancel := context.WithTimeout(l.life, l.server.spec.timeout())
	defer cancel()
	transport, err := l.transport()
	if err != nil {
		return nil, err
	}
	return sdk.NewClient(implementation(), &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { signal(l.stale) },
	}).Connect(ctx, transport, nil)
}

func (l *link) transport() (sdk.Transport, error) {
	spec := l.server.spec
	switch client := (&http.Client{Transport: l}); spec.Type {
	case typeSSE:
		return &sdk.SSEClientTransport{Endpoint: spec.URL, HTTPClient: client}, nil
	case typeStreamable:
		return &sdk.StreamableClientTransport{Endpoint: spec.URL, HTTPClient: client}, nil
	}
	program, err := allowedProgram(l.server.gateway.options.Programs, spec.Command)
	if err != nil {
		return nil, err
	}
	command := exec.Command(program, spec.Args...)
	// The rest of the gateway's environment may hold its user's secrets.
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}
	for name, value := range spec.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return &sdk.CommandTransport{Command: command, TerminateDuration: time.Second}, nil
}

// allowedProgram finds a command in the folder. A lab's passwords are public, so
// the right to write an MCPServer must not be a right to run programs as its owner.
func allowedProgram(folder, command string) (string, error) {
	if folder == "" {
		return "", errors.New("this gateway runs no stdio servers")
	}
	link := filepath.Join(folder, filepath.Base(command))
	if _, err := exec.LookPath(link); err != nil {
		return "", fmt.Errorf("the command %.100q is not allowed yet: stdio servers run only the programs that are in, or linked from, %s", command, folder)
	}
	return link, nil
}

type deliveryKey struct{}

// trackDelivery tells whether the server may have acted on a request made with
// the returned context. It has not if none was sent, or if it answered 404.
func trackDelivery(ctx context.Context) (context.Context, *atomic.Bool) {
	delivered := new(atomic.Bool)
	return context.WithValue(ctx, deliveryKey{}, delivered), delivered
}

// RoundTrip sends a request to the server with the headers that are due to it.
// Nothing of the caller's own request gets here.
func (l *link) RoundTrip(request *http.Request) (*http.Response, error) {
	spec := l.server.spec
	// An SSE server names the address for messages itself.
	if declared, err := url.Parse(spec.URL); err != nil || request.URL.Hostname() != declared.Hostname() ||
		request.URL.Scheme != "https" && request.URL.Scheme != declared.Scheme {
		return nil, fmt.Errorf("the server sends the gateway on to %s://%s", request.URL.Scheme, request.URL.Host)
	}
	request = request.Clone(request.Context())
	for name, value := range spec.Headers {
		request.Header.Set(name, value)
	}
	if l.bearer != nil {
		token, err := l.bearer(request.Context(), l.lastUse.Load().person)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := l.server.transport.RoundTrip(request)
	if delivered, ok := request.Context().Value(deliveryKey{}).(*atomic.Bool); ok && (err != nil || response.StatusCode != http.StatusNotFound) {
		delivered.Store(true)
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusUnauthorized {
		return nil, errors.Join(errUnauthorized, response.Body.Close())
	}
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind != "text/event-stream" || response.StatusCode != http.StatusOK {
		response.Body = http.MaxBytesReader(nil, response.Body, largestAnswer)
	}
	return response, nil
}
