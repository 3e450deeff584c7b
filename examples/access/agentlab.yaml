# yaml-language-server: $schema=../../schemas/agentlab.schema.json
# The people who sign in to the throwaway lab. RBAC sees each group as oidc:<group>.
users:
  - {email: ops@example.com, username: ops, password: password, groups: [platform-admins]}
  - {email: shop-dev@example.com, username: shop-dev, password: password, groups: [shop]}
  - {email: billing-dev@example.com, username: billing-dev, password: password, groups: [billing]}
