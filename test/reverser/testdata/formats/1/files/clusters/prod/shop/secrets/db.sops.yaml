apiVersion: v1
kind: Secret
metadata:
  name: db
  namespace: shop
data:
  password: ENC[AES256_GCM,data:bccsA02SwQ2HbGyI,iv:WmqmycUcLOC2syi4K9gHaM7u6G5UUNBP0xSiSz5ro0o=,tag:5WryQBgeskKRE8hNwyvNRQ==,type:str]
type: Opaque
sops:
  age:
  - enc: |
      -----BEGIN AGE ENCRYPTED FILE-----
      YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBpYXM0dk9FbTdEdkZ4aHp3
      ME5HUTlRb21JY2tCK3RSd3lqbURValFoVGpNCmZqN1V2TjBTTGlPZ3NxSURkM3Jy
      bVROVG8ycTBXbTdRSnZlNnUzUURrWUEKLS0tIExFdXlZRkQzaEJZVkhHUFFaemly
      QzJlSzdVTHQxOEoxWHlPaThoN2RzOWMKpriuhQGVNqnhawwGS/z53dz6gLn/3sdD
      k4Cca6R5670pu2yE0rVlUucfT7sHm1OazSlbbeOKgAg1vWJ9StYrFw==
      -----END AGE ENCRYPTED FILE-----
    recipient: age138rc3x7h2mgzvyxek5ed2dclw36genalx595glrka6s2v5e6y5nqneh7n5
  encrypted_regex: "^(data|stringData)$"
  lastmodified: "2027-01-02T14:25:20Z"
  mac: ENC[AES256_GCM,data:CGLYeu7YveDenBl2orppsZLUq7ck7luOHbEx5ZHalIc4TMksSeuUdztDqRc2HWnlZVTwXJHihpXjVCbCi24lhwnfQ2f7HwYeZhmJDphBSvPeOnUh2qfC0W0fV1nAmDSavn+S7voXOs0e4LpZ8TL5XKaRzT2SGMVKfJOYMP9YOG8=,iv:swcgH+bGrcH9HWrcxZEPCBkCImKrTmSQ/YbHykdCNdM=,tag:xQgNj7/9zHI1ix8rnuCJkg==,type:str]
  source_uid: "3207fc48-590f-4844-9c1e-60b1937f1c79"
  source_resource_version: "479"
  version: "3.9.0"
