version: "2"
run:
  build-tags: [full, bench, kind]
  timeout: 30m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gochecknoinits, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    revive:
      rules:
        - name: exported
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: indent-error-flow
        - name: receiver-naming
        - name: unused-parameter
    depguard:
      rules:
        domain-packages-do-not-print:
          files: ["**/pkg/**", "**/internal/**", "!**/pkg/cmd/**"]
          deny:
            - {pkg: github.com/spf13/cobra, desc: commands live in pkg/cmd}
            - {pkg: github.com/agentlab/agentlab/pkg/cmd, desc: "imports run from cmd to pkg/cmd to the domain packages"}
        only-controlplane-links-kubernetes:
          files: ["$all", "!**/pkg/controlplane/**"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: it belongs to pkg/controlplane}
            - {pkg: go.etcd.io, desc: it belongs to pkg/controlplane}
        plugins-stay-light:
          files: ["$all", "!$test", "!**/pkg/lab/embedded/server/**", "!**/pkg/identity/dexserver/**", "!**/pkg/identity/dexpod/**", "!**/cmd/agentlab-server/**"]
          deny:
            - {pkg: github.com/dexidp/dex, desc: only the server links Dex}
            - {pkg: github.com/agentlab/agentlab/pkg/identity/dexserver, desc: only the server links Dex}
            - {pkg: github.com/agentlab/agentlab/pkg/controlplane, desc: only the server links the API server}
            - {pkg: github.com/agentlab/agentlab/pkg/lab/embedded/server, desc: only the server links the API server}
        configstream-knows-no-kubernetes:
          files: ["**/pkg/configstream/*.go", "!$test"]
          deny:
            - {pkg: k8s.io, desc: gateways embed this package}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/agentlab/agentlab]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
