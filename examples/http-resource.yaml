# A zone on a PowerDNS server, through the built-in HTTP driver.
apiVersion: setpoint/v1
kind: HttpResource
metadata:
  name: blog
spec:
  url: http://127.0.0.1:8081/api/v1/servers/localhost/zones/blog.example.
  create:
    url: http://127.0.0.1:8081/api/v1/servers/localhost/zones
  headers:
    X-API-Key:
      secretRef: {name: powerdns, key: api-key}
  body:
    name: blog.example.
    kind: Native
    account: marketing
    nameservers: [ns1.blog.example.]
  # The server takes these when it creates a zone, and does not give them back.
  ignore: [/nameservers]
  outputs:
    serial: /serial
