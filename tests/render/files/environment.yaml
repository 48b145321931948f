previews: {generation: automatic}

databases:
  - {name: db, previews: {plan: free}}

x-app: &app
  type: web
  runtime: python
  startCommand: env > index.html; exec python3 -m http.server $PORT

services:
  - <<: *app
    name: front
    envVars:
      - key: API
        fromService: {type: web, name: api, property: host}
      - key: API_URL
        fromService: {type: web, name: api, envVarKey: RENDER_EXTERNAL_URL}
  - <<: *app
    name: api
    plan: pro
    previews: {plan: standard}
    initialDeployHook: test "$IS_PULL_REQUEST" = false
    envVars:
      - key: DB
        fromDatabase: {name: db, property: hostport}
