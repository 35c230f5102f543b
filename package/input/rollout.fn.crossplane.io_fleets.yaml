apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fleets.rollout.fn.crossplane.io
spec:
  group: rollout.fn.crossplane.io
  names:
    categories:
    - crossplane
    kind: Fleet
    listKind: FleetList
    plural: fleets
    singular: fleet
  scope: Namespaced
  versions:
  - name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          The input of an Operation's step that moves a Composition's XRs to its new
          revision, a few at a time.
        properties:
          apiVersion:
            description: "`rollout.fn.crossplane.io/v1beta1`."
            type: string
          composition:
            description: >-
              The name of the Composition. The XRs that use it, in every namespace, are the
              members.
            type: string
          errorBudget:
            description: "The rollout pauses once failures exceed the larger allowance. Default: none allowed."
            properties:
              allowedCount:
                description: Failures allowed, as a number.
                x-kubernetes-preserve-unknown-fields: true
              allowedPercentage:
                description: Failures allowed, as a percentage.
                x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-preserve-unknown-fields: true
          failedWhen:
            description: CEL over `object` that says an XR has failed, besides the built-in tests.
            type: string
          filter:
            description: CEL over `object`, the XR. One for which it is false stays pinned where it is.
            type: string
          kind:
            description: "`Fleet`."
            type: string
          metadata:
            type: object
          onFailure:
            description: "`Pause` (default), or `Rollback` to move the XRs of a paused change back to their bases."
            enum:
            - Pause
            - Rollback
            type: string
          pacing:
            description: "How to move them, as for a group. Default: one at a time."
            properties:
              deadline:
                description: A member that is in flight for longer has failed. A Go duration. Default `1h`.
                type: string
              maxConcurrent:
                description: The most members in flight at once.
                x-kubernetes-preserve-unknown-fields: true
              maxConcurrentPercent:
                description: >-
                  The same as a percentage of the group, rounded down, and at least 1. The
                  smaller cap applies.
                x-kubernetes-preserve-unknown-fields: true
              oneLocationAtATime:
                description: >-
                  CEL over `object`. Members are updated one value of it at a time, in natural
                  order.
                type: string
              stages:
                description: >-
                  Update the members in these stages, and then the rest. Each stage includes
                  those before it.
                items:
                  properties:
                    approval:
                      description: >-
                        Then wait for the annotation `rollout.fn.crossplane.io/approve` to hold the
                        token that the message gives. Default false.
                      x-kubernetes-preserve-unknown-fields: true
                    checks:
                      description: Then run these of the input's `checks`, which must all pass. A Fleet has none.
                      items:
                        type: string
                      type: array
                    count:
                      description: How many members are updated by the end of the stage. Give this or `percent`.
                      x-kubernetes-preserve-unknown-fields: true
                    percent:
                      description: The same as a percentage of the members of the change, rounded up.
                      x-kubernetes-preserve-unknown-fields: true
                    soak:
                      description: How long they must all stay healthy. A Go duration.
                      type: string
                  type: object
                type: array
              updatedWhen:
                description: >-
                  CEL over `object` that must hold before a member counts as updated. It replaces
                  the test of whether `status.atProvider` shows the change.
                type: string
            type: object
          release:
            description: >-
              Move nothing, and return each XR that is on the newest revision to automatic
              updates. Default false.
            type: boolean
          revision:
            description: "The name of the CompositionRevision to move them to. Default: the newest."
            type: string
          settleTime:
            description: >-
              How long an XR must stay healthy after its move, unless `pacing.updatedWhen` is
              set. A Go duration. Default `1m`.
            type: string
          suspendWhen:
            description: >-
              CEL over `object`. While it is true, or can't be computed, that XR is as
              outside all `windows`.
            type: string
          windows:
            description: "An XR is moved only in one of these, but for a rollback. Their values may hold `${CEL}` over `object`, the XR. Default: any time."
            items:
              properties:
                days:
                  description: "The days on which it opens, such as `[Sat, Sun]`. Default: all."
                  x-kubernetes-preserve-unknown-fields: true
                from:
                  description: When it opens, such as `"02:00"`. Default `"00:00"`.
                  type: string
                timeZone:
                  description: An IANA time zone, such as `Europe/Berlin`. Default `UTC`.
                  type: string
                to:
                  description: When it shuts. A time before `from` is on the next day. Default `"24:00"`.
                  type: string
              type: object
            type: array
        required:
        - composition
        type: object
    served: true
    storage: true
