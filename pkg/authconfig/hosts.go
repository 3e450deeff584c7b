package authconfig

import (
	"fmt"
	"strings"
)

// hostFilter holds patterns. One without a port matches any port.
type hostFilter map[hostPattern]bool

type hostPattern struct {
	host, port string
	// below stands for "*.": any name under host, but not host itself.
	below bool
}

func newHostFilter(hosts []string) (hostFilter, error) {
	filter := hostFilter{}
	anyHost := false
	for _, entry := range hosts {
		if entry == "*" {
			anyHost = true
			continue
		}
		authority, below := strings.CutPrefix(entry, "*.")
		host, port, err := splitHost(authority)
		if err != nil || host == "" {
			return nil, fmt.Errorf("%q is not like api.example.com, api.example.com:8443 or *.example.com", entry)
		}
		filter[hostPattern{host: host, port: port, below: below}] = true
	}
	if anyHost {
		return nil, nil
	}
	return filter, nil
}

func (f hostFilter) admits(host, port string) bool {
	for below := false; host != ""; below = true {
		if f[hostPattern{host: host, below: below}] || f[hostPattern{host: host, port: port, below: below}] {
			return true
		}
		_, host, _ = strings.Cut(host, ".")
	}
	return false
}
