# The rest is set through the environment.
version: 0.1
log:
  level: error
  accesslog: {disabled: true}
storage:
  filesystem: {}
