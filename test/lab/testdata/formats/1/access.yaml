expect:
  - user: alice
    can: ["get,list agents.api.kagent.dev,mcps -n shared", "create sessions -n org-a", "get /version"]
    cannot: ["list secrets -A", "* * -n org-b", "create pods/web --subresource exec"]
