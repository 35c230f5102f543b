apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-rollout
spec:
  # Replace this with where you pushed the package.
  package: registry.example.com/function-rollout:v0.1.0
  runtimeConfigRef:
    name: function-rollout
