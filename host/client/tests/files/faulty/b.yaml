just: text
---
{apiVersion: setpoint/v1, kind: Service}
