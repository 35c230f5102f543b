apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: function-rollout
spec:
  deploymentTemplate:
    spec:
      replicas: 2
      # The schema requires it, and Crossplane fills it in.
      selector: {}
      template:
        spec:
          # The function never calls the Kubernetes API.
          automountServiceAccountToken: false
          topologySpreadConstraints:
          - topologyKey: kubernetes.io/hostname
            maxSkew: 1
            whenUnsatisfiable: ScheduleAnyway
            labelSelector:
              matchLabels: {pkg.crossplane.io/function: function-rollout}
          containers:
          - name: package-runtime
            # docs/operations.md has the measurements behind these.
            resources:
              requests: {cpu: 50m, memory: 32Mi}
              limits: {memory: 512Mi}
            # Over HTTP, because the kubelet's gRPC probe can't speak TLS.
            readinessProbe:
              httpGet: {path: /healthz, port: metrics}
              periodSeconds: 5
              timeoutSeconds: 3
            livenessProbe:
              httpGet: {path: /healthz, port: metrics}
              periodSeconds: 20
              timeoutSeconds: 5
            securityContext:
              runAsNonRoot: true
              readOnlyRootFilesystem: true
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
              seccompProfile: {type: RuntimeDefault}
