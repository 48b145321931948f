apiVersion: v1
kind: Config
current-context: peer
clusters:
  - name: peer
    cluster:
      server: https://127.0.0.1:{api}
      certificate-authority: tls.crt
users:
  - name: peer
    user:
      token: "{token}"
contexts:
  - name: peer
    context: {cluster: peer, user: peer}
