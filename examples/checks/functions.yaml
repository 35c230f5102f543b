apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-rollout
  annotations:
    # Render calls the server that you started, on localhost:9443.
    render.crossplane.io/runtime: Development
spec:
  package: registry.example.com/function-rollout:v0.1.0
