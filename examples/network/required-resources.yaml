apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata:
  name: belgium
  labels: {example.org/site: "true"}
data:
  region: europe-west1
