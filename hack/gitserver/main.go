// Command gitserver is the demo's remote. It serves the bare repositories in the
// working directory on loopback, with no credential, and prints its URL.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"

	"github.com/agentlab/agentlab/test/reverser/gitserver"
)

func main() { log.Fatal(serve()) }

func serve() error {
	git, err := exec.LookPath("git")
	if err != nil {
		return err
	}
	root, err := os.Getwd()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println("http://" + listener.Addr().String())
	return http.Serve(listener, gitserver.Backend(git, root, nil))
}
