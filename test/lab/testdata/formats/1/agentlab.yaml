# Every key of format 1 but the fixed ports.
clusterName: agentlab
dexImage: example.com/dex:v2.45.1
users:
  - {email: boss@lab.local, username: boss, name: Boss, password: sesame, groups: [platform-admins]}
  - {email: alice@lab.local, username: alice, password: password, groups: [tenant-a, testers]}
  - {email: bob@lab.local, username: bob, password: password, passwordHash: stale, groups: [tenant-b]}
platform:
  tenants: true
  namespace: shared
  organizationLabel: example.com/org
  domain: example.test
  gatewayPort: 8443
  githubSignIn: {enabled: true, clientId: app, orgs: [acme], secret: github, hostName: github.invalid, rootCA: /nowhere}
dex: {jwksMaxAge: 10m, keysRotationPeriod: 48h, idTokenLifetime: 1h}
clients:
  - {id: portal, name: Portal, secret: s, redirectURIs: ["http://localhost:7007/"], trustedPeers: [cli]}
  - {id: cli, public: true}
connectors:
  - {type: mockCallback, id: mock, name: Mock, config: {}}
addons: []
