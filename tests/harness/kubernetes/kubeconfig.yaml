apiVersion: v1
kind: Config
current-context: node
clusters:
  - name: node
    cluster: {server: "{url}", certificate-authority: ca.crt}
users:
  - name: node
    user: {token: "admin-{token}"}
contexts:
  - name: node
    context: {cluster: node, user: node}
