# kubectl agentlab up --tenants && kubectl agentlab test -f examples/access.yaml
expect:
  - user: dev
    can: ["get,create deployments.apps -n demo", "get /version"]
    cannot: ["list secrets -n kube-system", "delete nodes", "create pods --subresource exec -n kube-system"]

  - user: alice
    can:
      - list agents -n org-a
      - create sessions.api.kagent.dev -n org-a
    cannot:
      - "* * -n org-b" # nothing at all there
      - get,list secrets -A # in no namespace
