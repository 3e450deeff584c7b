# Every field of format 1. Later releases must take this file as it is.
apiVersion: lightweightauth.io/v1alpha1
kind: IdentityProvider
metadata: {name: format-1}
spec:
  issuerUrl: https://127.0.0.1:1/corp
  jwksUrl: https://127.0.0.1:1/corp/keys
  audiences: [platform]
  trustedCAs: |
    -----BEGIN CERTIFICATE-----
    MIIBODCB66ADAgECAhQDMnFUwto0vRgINl0dwgZK5HnWrzAFBgMrZXAwETEPMA0G
    A1UEAwwGc2FtcGxlMCAXDTI3MDEwMjE0Mjg1OFoYDzIxMjYxMjA5MTQyODU4WjAR
    MQ8wDQYDVQQDDAZzYW1wbGUwKjAFBgMrZXADIQBY3x4f3dgsivtOxKpoe0DC/K8D
    oYHjuct2BjscNVr1H6NTMFEwHQYDVR0OBBYEFApKMzB9QHT+HBvxLvyexzPkDW20
    MB8GA1UdIwQYMBaAFApKMzB9QHT+HBvxLvyexzPkDW20MA8GA1UdEwEB/wQFMAMB
    Af8wBQYDK2VwA0EAdRyWEkyP1z3Lffq3hxQ4RS+yiHbi12WqeIIqV2CuN0YJAyIr
    oY1TyOq+uwGxuE1mvHurXRSLuH3VblbSa3hGCg==
    -----END CERTIFICATE-----
---
apiVersion: lightweightauth.io/v1alpha1
kind: AuthConfig
metadata: {name: format-1, namespace: default}
spec:
  version: one
  mode: shadow
  shadowExpiry: "2020-01-01T00:00:00Z"
  hosts: [api.test, "admin.test:8443", "*.apps.test"]
  tenantId: acme
  withBody: true
  maxBodyBytes: 4096
  identifierMode: firstMatch
  identifiers:
  - name: shared
    type: jwt
    config: {idpRef: format-1, audiences: [orders]}
  - name: own
    type: jwt
    config:
      issuerUrl: https://127.0.0.1:1/own
      jwksUrl: https://127.0.0.1:1/own/keys
      audiences: [orders]
      header: X-Token
      scheme: Token
      minRefreshInterval: 5m
      trustedCAFiles: [testdata/formats/1/ca.crt]
      trustedCAs: &ca |
        -----BEGIN CERTIFICATE-----
        MIIBODCB66ADAgECAhQDMnFUwto0vRgINl0dwgZK5HnWrzAFBgMrZXAwETEPMA0G
        A1UEAwwGc2FtcGxlMCAXDTI3MDEwMjE0Mjg1OFoYDzIxMjYxMjA5MTQyODU4WjAR
        MQ8wDQYDVQQDDAZzYW1wbGUwKjAFBgMrZXADIQBY3x4f3dgsivtOxKpoe0DC/K8D
        oYHjuct2BjscNVr1H6NTMFEwHQYDVR0OBBYEFApKMzB9QHT+HBvxLvyexzPkDW20
        MB8GA1UdIwQYMBaAFApKMzB9QHT+HBvxLvyexzPkDW20MA8GA1UdEwEB/wQFMAMB
        Af8wBQYDK2VwA0EAdRyWEkyP1z3Lffq3hxQ4RS+yiHbi12WqeIIqV2CuN0YJAyIr
        oY1TyOq+uwGxuE1mvHurXRSLuH3VblbSa3hGCg==
        -----END CERTIFICATE-----
  - name: static
    type: apikey
    config:
      static:
        bare-key: nobody
        static-key: {subject: fixed, roles: [staff]}
  - name: entries
    type: apikey
    config:
      headerName: X-Entry-Key
      hashed:
        entries:
          from-entry:
            hash: $argon2id$v=19$m=64,t=2,p=1$Zm9ybWF0LTEtc2FsdC0xNg$kSYEiHmi/xRH68xem4NGivWGuqkKPbV+AJfWM1YypDM
            subject: entered
            roles: [staff]
  - name: file
    type: apikey
    config: {headerName: X-File-Key, hashed: {file: testdata/formats/1/keys}}
  - name: dir
    type: apikey
    config: {headerName: X-Dir-Key, hashed: {dir: testdata/formats/1/keys.d}}
  - name: certificates
    type: mtls
    config:
      trustForwardedClientCert: true
      header: X-Client-Cert
      trustedIssuers: [CN=sample]
      trustedCAFiles: [testdata/formats/1/ca.crt]
      trustedCAs: *ca
  authorizers:
  - name: either
    type: composite
    config:
      anyOf:
      - {name: staff, type: rbac, config: {rolesFrom: "claim:roles", allow: [staff]}}
      - name: both
        type: composite
        config:
          allOf:
          - name: caller
            type: cel
            config:
              expression: identity.source == "shared" && identity.subject != "" && has(identity.claims.email)
          - name: route
            type: cel
            config:
              expression: >-
                request.host == "api.test" && request.path == "/" && request.query == "" &&
                request.tenantId == "" && "accept" in request.headers && !has(context.private)
  - {name: no-deletes, type: cel, config: {expression: request.method != "DELETE"}}
  response:
  - name: who
    type: header-add
    config:
      subjectHeader: X-User
      upstream: {X-Roles: "${claim:roles}"}
      response: {X-Seen-As: "${sub}"}
  - {name: drop, type: header-remove, config: {upstream: [X-Api-Key]}}
  - {name: keep, type: header-passthrough, config: {headers: [X-Request-Id]}}
  rateLimit:
    default: {rps: 1000, burst: 2000}
    perTenant: {rps: 0.5, burst: 10}
    overrides:
      acme: {unlimited: true}
      small: {rps: 1}
    maxBuckets: 1000
    bucketIdleTTL: 60000000000
  cache:
    backend: memory
    key: [sub, tenant, method, host, path, "header:Accept", "claim:roles"]
    ttl: 30s
    negativeTtl: 1s
    serveStaleOnError: true
    maxStaleness: 1m
