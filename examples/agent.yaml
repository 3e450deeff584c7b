# An agent of org-a that runs on a local Ollama, with two of the sample server's
# tools. It needs 'kubectl agentlab install platform', and org-a's admin can apply it.
apiVersion: api.kagent.dev/v1alpha3
kind: ModelConfig
metadata: {name: ollama, namespace: org-a}
spec:
  provider: Ollama
  model: llama3.2
  ollama: {host: "localhost:11434"}
---
# The MCP gateway, which has this url in every lab.
apiVersion: api.kagent.dev/v1alpha3
kind: RemoteMCPServer
metadata: {name: muster, namespace: org-a}
spec:
  url: http://muster.agent-platform.svc:8090/mcp
---
apiVersion: api.kagent.dev/v1alpha3
kind: Agent
metadata: {name: calculator, namespace: org-a}
spec:
  harnessRef: {name: kagent}
  template:
    description: Adds numbers.
    systemPrompt: Use your tools for arithmetic.
    modelConfig: {name: ollama}
    tools:
    - mcp:
        server: {kind: RemoteMCPServer, name: muster}
        tools: [x_sample_add, x_sample_echo]
