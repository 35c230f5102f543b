# A new image goes out only in office hours. One server gets it first, and must answer a request and
# serve few errors. Then half of them get it, and must be fast enough.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: checks
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Checkout
  mode: Pipeline
  pipeline:
  - step: rollout
    functionRef:
      name: function-rollout
    input:
      apiVersion: rollout.fn.crossplane.io/v1beta1
      kind: Input
      variables:
        prometheus: http://prometheus.monitoring:9090
      windows:
      - {days: [Mon, Tue, Wed, Thu], from: "09:00", to: "16:00", timeZone: Europe/Berlin}
      groups:
      - name: web
        replicas: ${xr.spec.replicas}
        pacing:
          stages:
          - {count: 1, soak: 10m, checks: [smoke, errors]}
          - {percent: 50, checks: [latency]}
        template:
          apiVersion: apps/v1
          kind: Deployment
          metadata:
            name: ${xr.metadata.name}-web-${index}
          spec:
            selector:
              matchLabels: &server {app: "${xr.metadata.name}-web-${index}"}
            template:
              metadata:
                labels: *server
              spec:
                containers:
                - {name: checkout, image: "${xr.spec.image}"}
      # Each server has a Service of its own name, so that a check can reach just that one.
      - name: service
        replicas: ${xr.spec.replicas}
        template:
          apiVersion: v1
          kind: Service
          metadata:
            name: ${xr.metadata.name}-web-${index}
          spec:
            selector: *server
            ports:
            - {port: 80, targetPort: 8080}
      checks:
      - name: smoke
        timeout: 5m
        resource:
          apiVersion: batch/v1
          kind: Job
          spec:
            backoffLimit: 1
            template:
              spec:
                restartPolicy: Never
                containers:
                - name: curl
                  image: curlimages/curl:8.11.1
                  args: >-
                    ${['--fail', '--fail-early'] + members.map(it, 'http://' + it.metadata.name + '/cart')}
      # It needs provider-http, and a ClusterProviderConfig named default.
      - name: errors
        resource:
          apiVersion: http.m.crossplane.io/v1alpha2
          kind: DisposableRequest
          spec:
            forProvider:
              method: POST
              url: ${vars.prometheus}/api/v1/query
              headers:
                Content-Type: [application/x-www-form-urlencoded]
              # The query has a result only if its comparison holds, so no traffic is no pass.
              # In this form, write + as %2B, and & as %26.
              body: >-
                query=(sum(rate(http_requests_total{namespace="${xr.metadata.namespace}",
                service=~"${members.map(it, it.metadata.name).join('|')}", code=~"5.."}[5m])) or vector(0))
                / sum(rate(http_requests_total{namespace="${xr.metadata.namespace}",
                service=~"${members.map(it, it.metadata.name).join('|')}"}[5m])) < 0.01
              expectedResponse: .body.data.result | length > 0
      # It needs Argo Rollouts' controller, but no Rollout.
      - name: latency
        timeout: 20m
        resource:
          apiVersion: argoproj.io/v1alpha1
          kind: AnalysisRun
          spec:
            metrics:
            - name: slowest-percent
              interval: 2m
              count: 5
              successCondition: len(result) > 0 && result[0] < 0.5
              provider:
                prometheus:
                  address: ${vars.prometheus}
                  query: >-
                    histogram_quantile(0.99, sum by (le) (rate(http_request_duration_seconds_bucket{
                    namespace="${xr.metadata.namespace}",
                    service=~"${members.map(it, it.metadata.name).join('|')}"}[2m])))
      statusField: rollout
