apiVersion: vault.example.com/v1
kind: Vault
metadata:
  name: main
  namespace: shop
spec:
  key: ENC[AES256_GCM,data:gpsNkxzfQg==,iv:hAwlmoLxINPzPbqfdD2M6OOz3J4aFaTwWpe9d+57mLE=,tag:pwesSu/bcgl0ZDKnxbCsLA==,type:str]
sops:
  age:
  - enc: |
      -----BEGIN AGE ENCRYPTED FILE-----
      YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBZQXI1Y245M3BCQjNHQlVQ
      ZjlwSmVnSk5hWXZQUkRub2JGc2ZCUlF5QVd3CkJ6dVc1N0syWGU0QjhNYWpwd3lP
      ZUVDQVdRWkZKSVFwMnZjYUEzOFgwWHcKLS0tIEtKOGFHTGlLNWc2eFJrNldHSERx
      aUxBeWxKbTB5TDZDUWNGM3NQMkJMaUUKyTv5puKHlEeCLGCuBqia7g9FDx71R0mQ
      0SoNYQ53KkZCcAscQYKYDUpjfPrVBlPivZg0pS4rcaNzo3vJkCrI3g==
      -----END AGE ENCRYPTED FILE-----
    recipient: age138rc3x7h2mgzvyxek5ed2dclw36genalx595glrka6s2v5e6y5nqneh7n5
  encrypted_regex: "^(spec)$"
  lastmodified: "2027-01-02T14:25:20Z"
  mac: ENC[AES256_GCM,data:SRFi0KXUBVKH2jcqFM9ROtd4df420xpQPk/ke87d5B6kMBeYWHWkvUmoJll1ZAwtP1CJGAHQGHJ6TmwsHXhp0lVdgYc8Kjk5eqUUv/xi9e+OoZvykrK2qro4CfdLjHiJt9XaxCbsxJvEUDwWAYEQey2arzS0p0vpkmlp2Rf+kqM=,iv:rm/pl6LyMl3x2lWUPcnxC5Q/j2X+DXLHUXJ1AGqO2Xw=,tag:y1y192qNOCphnVwLkBQP5w==,type:str]
  source_uid: cb21c3c1-93a2-4c3a-87df-16b50ec5626a
  source_resource_version: "480"
  version: "3.9.0"
