# Accounts of the shop's applications.
globalWhiteRemoteAddresses:
  - 10.10.103.*

accounts:
- accessKey: shop-app
  secretKey: 12345678
  whiteRemoteAddress:
  admin: false
  defaultTopicPerm: DENY
  defaultGroupPerm: SUB
  topicPerms:
  - orders=PUB|SUB
  - invoices = SUB
  - secrets=DENY
  groupPerms:
  # not the auditors' group
  - audit=DENY

- accessKey: "operator"
  secretKey: 'p@ss: #word'
  whiteRemoteAddress: 192.168.1.*
  admin: true
dataVersion:
- counter: 3
  timestamp: 1700000000000
