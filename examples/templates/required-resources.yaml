apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata:
  name: bucket-baseline
  labels: {example.org/template: bucket}
data:
  spec:
    forProvider:
      storageClass: STANDARD
      uniformBucketLevelAccess: true
      versioning: {enabled: true}
      lifecycleRule:
      - {action: {type: AbortIncompleteMultipartUpload}, condition: {age: 7}}
---
apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata:
  name: website
  labels: {example.org/template: bucket}
data:
  spec:
    forProvider:
      website: {mainPageSuffix: index.html}
