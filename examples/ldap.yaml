# kubectl agentlab up --config examples/ldap.yaml && kubectl agentlab login
# A member of the LDAP group "viewers" is in oidc:viewers, and may view the cluster.
connectors:
  - type: ldap
    id: ldap
    name: Directory
    config:
      host: 127.0.0.1:3890
      insecureNoSSL: true
      bindDN: cn=admin,dc=example,dc=org
      bindPW: pa$$word
      userSearch:
        baseDN: dc=example,dc=org
        filter: (objectClass=inetOrgPerson)
        username: mail
        idAttr: DN
        emailAttr: mail
        nameAttr: cn
      groupSearch:
        baseDN: dc=example,dc=org
        filter: (objectClass=groupOfNames)
        userMatchers: [{userAttr: DN, groupAttr: member}]
        nameAttr: cn
