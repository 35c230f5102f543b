apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: inputs.rollout.fn.crossplane.io
spec:
  group: rollout.fn.crossplane.io
  names:
    categories:
    - crossplane
    kind: Input
    listKind: InputList
    plural: inputs
    singular: input
  scope: Namespaced
  versions:
  - name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          The input of a function-rollout step. Every section is optional, and works as
          well on resources that earlier steps composed.
        properties:
          allowRemoval:
            description: >-
              Selectors for resources that may be removed without an approval, although their
              kind holds data.
            items:
              type: string
            type: array
          apiVersion:
            description: "`rollout.fn.crossplane.io/v1beta1`."
            type: string
          cacheTTL:
            description: >-
              How long the response holds, which also schedules the next reconcile. A Go
              duration. Default `1m`.
            type: string
          checks:
            description: >-
              Resources that test the members on trial, at the gate of each stage that names
              them.
            items:
              properties:
                name:
                  description: What stages call it.
                  type: string
                resource:
                  description: >-
                    The resource, such as a Job, without a name. The check passes when that is
                    ready. Its values may hold `${CEL}`, which can read `members`, the live objects on
                    trial.
                  x-kubernetes-preserve-unknown-fields: true
                timeout:
                  description: It fails unless it has passed by then. A Go duration. Default `15m`.
                  type: string
              required:
              - name
              - resource
              type: object
            type: array
          composite:
            description: What to write on the XR.
            properties:
              conditions:
                description: Conditions of the XR.
                items:
                  properties:
                    message:
                      description: It goes with the reason, and may hold `${CEL}`.
                      type: string
                    reason:
                      description: >-
                        The reason while it is True, such as `Created`. While it is False, the reason
                        is `NotCreated` and there is no message. To choose the reason for both cases,
                        write it with `${CEL}`.
                      type: string
                    type:
                      description: The condition's type, such as `NetworkReady`.
                      type: string
                    when:
                      description: >-
                        CEL that gives its status, which is Unknown while this can't be computed.
                        Default true.
                      type: string
                  required:
                  - type
                  - reason
                  type: object
                type: array
              connectionDetails:
                additionalProperties:
                  type: string
                description: Connection details, which only a legacy XR publishes. They may hold `${CEL}`.
                type: object
              status:
                description: >-
                  Fields of the XR's status, which the XRD must declare. They may hold `${CEL}`.
                  One that can't be computed yet keeps its observed value.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
          conditionPrefix:
            description: >-
              Goes before the condition types `Sequenced` and `Configured`. Steps with the
              same prefix report together.
            type: string
          conditionTarget:
            description: "`Composite` (default), or `CompositeAndClaim` to send the step's conditions to the claim too."
            enum:
            - Composite
            - CompositeAndClaim
            type: string
          enableDeletionSequencing:
            description: >-
              Compose Usages, so that resources are deleted in the reverse of their order.
              Default false.
            type: boolean
          groups:
            description: >-
              Named sets of resources, listed or stamped out from a template. The selector
              `group/NAME` stands for a group's members.
            items:
              properties:
                capacity:
                  description: No member with a number above this is created. A live one stays.
                  x-kubernetes-preserve-unknown-fields: true
                errorBudget:
                  description: "With `pacing`: the rollout pauses once failures exceed the larger allowance. Default: none allowed."
                  properties:
                    allowedCount:
                      description: Failures allowed, as a number.
                      x-kubernetes-preserve-unknown-fields: true
                    allowedPercentage:
                      description: Failures allowed, as a percentage.
                      x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-preserve-unknown-fields: true
                failedWhen:
                  description: "With `pacing`: CEL over `object` that says a member has failed, besides the built-in tests."
                  type: string
                forEach:
                  description: >-
                    A list or a map, in place of `replicas`. Each element gives a member, and is
                    its `item`. For a map, that has `key` and `value`.
                  x-kubernetes-preserve-unknown-fields: true
                key:
                  description: "With `forEach`: a member's key, computed from `item`. Changing it replaces the member. Default `<name>-<item>` for strings and numbers, and `<name>-<item.key>` for a map."
                  type: string
                members:
                  description: Selectors for the members, which may name other groups. Give this or `template`.
                  items:
                    type: string
                  type: array
                name:
                  description: The group's name, as in `group/NAME` and `groups.NAME`.
                  type: string
                namePattern:
                  description: "The members' keys: `{0}` or `{}` is the number, and `{0:03d}` pads it. Changing it replaces every member. Default `<name>-{0}`."
                  type: string
                pacing:
                  description: Create and update the members a few at a time.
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
                replicas:
                  description: >-
                    How many members the template gives. Scaling down removes the highest numbers.
                    Default 1.
                  x-kubernetes-preserve-unknown-fields: true
                template:
                  description: >-
                    The resource to stamp out. Its values may hold `${CEL}`, with `key`, `index`
                    (from 1) and, under `forEach`, `item`.
                  x-kubernetes-preserve-unknown-fields: true
              required:
              - name
              type: object
            type: array
          kind:
            description: "`Input`."
            type: string
          labels:
            description: >-
              GCP labels, and AWS and Azure tags. With this section, even an empty one, they
              are normalized wherever each kind of `clouds` keeps them.
            properties:
              children:
                description: >-
                  Give every layer to what a resource creates too, such as a VM's boot disk.
                  Default false.
                x-kubernetes-preserve-unknown-fields: true
              clouds:
                description: "Whose resources to label or tag: `gcp`, `aws` and `azure`. Default: all three."
                items:
                  enum:
                  - gcp
                  - aws
                  - azure
                  type: string
                type: array
              defaults:
                description: Labels under all others.
                x-kubernetes-preserve-unknown-fields: true
              discover:
                description: >-
                  Ask Crossplane (2.2 or newer) for the schema of a kind for which the built-in
                  tables have no map. Default false.
                x-kubernetes-preserve-unknown-fields: true
              except:
                description: Selectors for resources to leave alone.
                items:
                  type: string
                type: array
              inherit:
                description: >-
                  Patterns over the keys of the XR's labels. Those that match go above
                  `defaults`, and under the resource's own.
                x-kubernetes-preserve-unknown-fields: true
              onInvalid:
                description: "`normalize` (default) corrects a label that its cloud would refuse. `reject` makes it Fatal."
                type: string
              overrides:
                description: Labels above the resource's own.
                x-kubernetes-preserve-unknown-fields: true
              ownership:
                description: >-
                  Add `crossplane-composite`, `crossplane-resource` and `crossplane-namespace`,
                  above all others. Default false.
                x-kubernetes-preserve-unknown-fields: true
              paths:
                description: More label maps, for any provider.
                items:
                  properties:
                    ensure:
                      description: Write `{}` even when there is no label. Default false.
                      x-kubernetes-preserve-unknown-fields: true
                    immutable:
                      description: A live resource keeps the labels that it has. Default false.
                      x-kubernetes-preserve-unknown-fields: true
                    match:
                      description: Selectors for the resources.
                      items:
                        type: string
                      type: array
                    path:
                      description: The map's path, in which `[*]` stands for every item or key.
                      type: string
                    rules:
                      description: "What makes a label valid there: `gcp`, `aws`, `azure`, `kubernetes` or `none`. Default: `kubernetes` for `metadata.labels`, else the resource's cloud, else `none`."
                      enum:
                      - gcp
                      - aws
                      - azure
                      - kubernetes
                      - none
                      type: string
                  required:
                  - match
                  - path
                  type: object
                type: array
              remove:
                description: Patterns over keys to drop, after `rename`, in every layer but ownership.
                x-kubernetes-preserve-unknown-fields: true
              rename:
                description: Old key to new key, in every layer but ownership.
                x-kubernetes-preserve-unknown-fields: true
            type: object
          lookups:
            description: Objects to fetch from the cluster, which expressions read as `lookups.NAME`.
            items:
              properties:
                allNamespaces:
                  description: >-
                    Search every namespace, so that an XR can read the objects of others. Default
                    false.
                  type: boolean
                apiVersion:
                  description: The objects' `apiVersion`.
                  type: string
                kind:
                  description: The objects' `kind`. Crossplane must be allowed to get, list and watch it.
                  type: string
                matchLabels:
                  additionalProperties:
                    type: string
                  description: "Alone: fetch the list of objects with these labels. With `matchName`: an object without them counts as missing. A value may hold `${CEL}`, if another is written out."
                  type: object
                matchName:
                  description: >-
                    Fetch the one object with this name. If the name holds `${CEL}`, set
                    `matchLabels` too, or set it to `{}` to allow any object. A name that is an absent optional
                    fetches nothing.
                  type: string
                name:
                  description: The look-up's name, as in `lookups.NAME` and `lookup/NAME`.
                  type: string
                namespace:
                  description: >-
                    The objects' namespace. A computed one must be the XR's own, which is also the
                    default. Cluster-scoped objects need none.
                  type: string
              required:
              - name
              - apiVersion
              - kind
              type: object
            type: array
          metadata:
            type: object
          moved:
            description: >-
              Gives live objects other keys, and keeps them as they are. The list may be one
              `${CEL}`.
            x-kubernetes-preserve-unknown-fields: true
          orderRemovals:
            description: >-
              Resources are removed in the reverse of their order. One that is no longer
              wanted stays until those after it are gone, or have settled without it. Default true.
            type: boolean
          orderUpdates:
            description: >-
              Rules, waves and reads of other resources order updates. If false, only those
              of paced members. Default true.
            type: boolean
          orphan:
            description: Selectors for managed resources whose external resource stays when they leave.
            items:
              type: string
            type: array
          preventRemoval:
            description: "Selectors. A live resource that matches, or has matched, is not removed or replaced until it is annotated `rollout.fn.crossplane.io/allow-deletion: \"true\"`."
            items:
              type: string
            type: array
          protectComposite:
            description: Make Crossplane refuse to delete the XR. It may hold `${CEL}`. Default false.
            x-kubernetes-preserve-unknown-fields: true
          readiness:
            description: How observed resources that no earlier step marked are judged ready.
            properties:
              auto:
                description: >-
                  Judge a resource that no check matches by its kind, or else by `Ready=True`.
                  Default true.
                type: boolean
              checks:
                description: Your own rules. The first that matches a resource decides.
                items:
                  properties:
                    expression:
                      description: CEL, with the observed resource as `object`. A missing field means not ready.
                      type: string
                    match:
                      description: Selectors for the resources to judge.
                      items:
                        type: string
                      type: array
                  required:
                  - match
                  - expression
                  type: object
                type: array
              requireSynced:
                description: Where `Ready=True` decides, also require `Synced=True`. Default false.
                type: boolean
            type: object
          replace:
            description: Resources that are deleted and created again when certain fields change.
            items:
              properties:
                match:
                  description: Selectors for the resources.
                  items:
                    type: string
                  type: array
                when:
                  description: "Paths, such as `spec.forProvider.zone`. Default: the fields of the resource's kind that Kubernetes can't change."
                  items:
                    type: string
                  type: array
              required:
              - match
              type: object
            type: array
          replayDeletion:
            description: The Usages' `spec.replayDeletion`. Default false.
            type: boolean
          resetCompositeReadiness:
            description: Mark the XR not ready while a resource is withheld. Default true.
            type: boolean
          resources:
            description: Resources to compose.
            items:
              properties:
                condition:
                  description: CEL. If it is false, the resource is not composed, and a live one is deleted.
                  type: string
                name:
                  description: The resource's key in the pipeline. Changing it replaces the resource.
                  type: string
                resource:
                  description: The resource, with `apiVersion` and `kind`. Its values may hold `${CEL}`.
                  x-kubernetes-preserve-unknown-fields: true
              required:
              - name
              - resource
              type: object
            type: array
          rolloutKinds:
            description: GCP RolloutKinds to compose.
            items:
              properties:
                adopt:
                  description: >-
                    Let `rolloutKindId` read the XR, whose author can then take over or delete any
                    RolloutKind in the project. Default false.
                  type: boolean
                annotations:
                  description: GCP annotations.
                  x-kubernetes-preserve-unknown-fields: true
                deletionPolicy:
                  description: "`Delete` (default), or `Orphan` to leave the RolloutKind in GCP."
                  type: string
                errorBudget:
                  description: >-
                    A rollout pauses when failures exceed the larger allowance. Both are whole
                    numbers.
                  properties:
                    allowedCount:
                      description: Failures allowed, as a number.
                      x-kubernetes-preserve-unknown-fields: true
                    allowedPercentage:
                      description: Failures allowed, as a percentage.
                      x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-preserve-unknown-fields: true
                labels:
                  description: >-
                    GCP labels. They go through the `labels` section, and always get the ownership
                    labels.
                  x-kubernetes-preserve-unknown-fields: true
                location:
                  description: "A region, or `global`. Default: the live resource's, else `us-central1`."
                  type: string
                name:
                  description: The entry's name. In a selector it matches the entry's resources, old and new.
                  type: string
                project:
                  description: The GCP project's ID.
                  type: string
                providerConfigRef:
                  description: "The ProviderConfig to use. Default: the provider's own default."
                  properties:
                    kind:
                      description: "For a namespaced target: `ClusterProviderConfig` (default) or `ProviderConfig`."
                      type: string
                    name:
                      description: Its name.
                      type: string
                  x-kubernetes-preserve-unknown-fields: true
                rolloutKindId:
                  description: >-
                    The ID in GCP. By default a live resource keeps its own, and a new one gets a
                    derived one. A provider adopts whatever has this ID, so it may read the XR only
                    with `adopt`.
                  type: string
                rolloutOrchestrationStrategy:
                  description: "`Google.Cloud.Simple.OneLocationAtATime` (default), `Google.Cloud.Simple.AllAtOnce`, `Google.Cloud.Progressive.Gradual.v1` or `Google.Cloud.Progressive.SingleLocation.v1`. Any other is sent with a warning."
                  type: string
                target:
                  description: "The managed resource to compose. Default: provider-opentofu's Workspace, in the XR's scope."
                  properties:
                    apiVersion:
                      description: "Such as `tf.m.upbound.io/v1beta1`, for provider-terraform. Default: provider-opentofu's or provider-http's, in the XR's scope."
                      type: string
                    endpoint:
                      description: "For a Request: where to send it, and so the token. Default `https://saasservicemgmt.googleapis.com`."
                      type: string
                    kind:
                      description: "`Workspace` (default), provider-http's `Request`, or a provider's own kind, such as `RolloutKind`."
                      type: string
                    terraformProvider:
                      description: "For a Workspace: `google-beta` (default) or `google`."
                      enum:
                      - google-beta
                      - google
                      type: string
                  type: object
                unitFilter:
                  description: CEL over `unit`, which GCP evaluates. Only its syntax is checked here.
                  type: string
                unitKind:
                  description: The unit kind's ID, or its full name.
                  type: string
                unitUpdatePacing:
                  description: How many units GCP updates at once. A Workspace can't set it.
                  properties:
                    maxConcurrentOperationsCount:
                      description: The most operations at once.
                      x-kubernetes-preserve-unknown-fields: true
                    maxConcurrentOperationsPercent:
                      description: The same as a percentage of the units. The smaller applies.
                      properties:
                        value:
                          description: A decimal, such as `"12.5"`.
                          x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-preserve-unknown-fields: true
                updateUnitKindStrategy:
                  description: "`UPDATE_UNIT_KIND_STRATEGY_ON_START` (GCP's default) or `UPDATE_UNIT_KIND_STRATEGY_NEVER`."
                  type: string
              required:
              - name
              - project
              - unitKind
              type: object
            type: array
          rules:
            description: The order of creation and deletion.
            items:
              properties:
                condition:
                  description: >-
                    CEL. If it is false, the rule does not order creation or updates, but keeps its
                    Usages.
                  type: string
                createOnly:
                  description: "Do not order deletion: compose no Usages for this rule, and leave it out of `orderRemovals` unless it has a CRD, an XRD or a package in it. Default false."
                  type: boolean
                deleteOnly:
                  description: Order only deletion, and not creation or updates. Default false.
                  type: boolean
                per:
                  description: >-
                    The name of a capture group. The rule applies once for each value that it
                    captures.
                  type: string
                sequence:
                  description: >-
                    Steps, in order. A step is a selector, which is a pattern over resource keys in
                    Go's regex syntax, `group/NAME` or `lookup/NAME`, or else a map with the fields
                    below.
                  items:
                    properties:
                      except:
                        description: Selectors for resources to leave out.
                        items:
                          type: string
                        type: array
                      match:
                        description: Selectors for the step's resources.
                        items:
                          type: string
                        type: array
                      optional:
                        description: >-
                          Pass over the step if it matches nothing, instead of blocking those after it.
                          Default false.
                        type: boolean
                    x-kubernetes-preserve-unknown-fields: true
                  type: array
              required:
              - sequence
              type: object
            type: array
          settleTime:
            description: >-
              How long a paced or ordered resource must stay healthy after an update that it
              gives no sign of. A Go duration. Default `1m`.
            type: string
          statusField:
            description: >-
              A field of the XR's status to report in, such as `rollout`. The XRD must
              declare it.
            type: string
          suspendWhen:
            description: CEL. While it is true, or can't be computed, it is as outside all `windows`.
            type: string
          templates:
            description: Partial resources to merge under composed resources.
            properties:
              apply:
                description: Which resources get which templates. Later entries, and later names, win.
                items:
                  properties:
                    applyStrategy:
                      description: "`enforce` (default) makes a missing template Fatal. `optional` passes over it."
                      enum:
                      - enforce
                      - optional
                      type: string
                    fromComposite:
                      description: >-
                        Also use the templates that the XR's annotations name, after `names`. Default
                        false.
                      type: boolean
                    match:
                      description: Selectors for the resources.
                      items:
                        type: string
                      type: array
                    names:
                      description: Template names, lowest precedence first. They may hold `${CEL}`.
                      x-kubernetes-preserve-unknown-fields: true
                    updateStrategy:
                      description: "`onCreate` (default) pins a fetched template as the resource first used it. `always` follows the cluster's object."
                      enum:
                      - onCreate
                      - always
                      type: string
                  required:
                  - match
                  type: object
                type: array
              inline:
                additionalProperties:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                description: >-
                  Templates by name. They always follow the Composition, and `${…}` in them stays
                  text.
                type: object
              lists:
                description: Lists that do not simply replace one another.
                items:
                  properties:
                    key:
                      description: "For `merge`: the field that identifies an item, such as `name`."
                      type: string
                    path:
                      description: The list's path, in which `[*]` stands for every item or key.
                      type: string
                    strategy:
                      description: "`replace`, `append`, or `merge` by `key`."
                      enum:
                      - replace
                      - append
                      - merge
                      type: string
                  required:
                  - path
                  - strategy
                  type: object
                type: array
              source:
                description: Where a name that is not inline is fetched from.
                properties:
                  allNamespaces:
                    description: Search every namespace for the name, which only one may have. Default false.
                    type: boolean
                  apiVersion:
                    description: Default `apiextensions.crossplane.io/v1beta1`.
                    type: string
                  fieldPath:
                    description: Where the object keeps the template. Default `data`.
                    type: string
                  kind:
                    description: Default `EnvironmentConfig`. It may not be `Secret`.
                    type: string
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      An object without these labels counts as missing. It must be set, if only to
                      `{}`, to fetch a name that comes from an annotation or an expression.
                    type: object
                  namespace:
                    description: "The objects' namespace. Default: the XR's own. Cluster-scoped objects need none. On Crossplane 1 it needs `matchLabels`."
                    type: string
                type: object
            type: object
          usageVersion:
            description: "`v2` (default) for the Usages of Crossplane 2, or `v1` for those of Crossplane 1."
            enum:
            - v1
            - v2
            type: string
          variables:
            description: >-
              Values that every expression can read as `vars.NAME`. They may hold `${CEL}`,
              and use each other.
            type: object
            x-kubernetes-preserve-unknown-fields: true
          waitingTTL:
            description: Replaces a longer `cacheTTL` while anything waits. Default `15s`.
            type: string
          windows:
            description: "Outside all of these, no update or removal starts, but for a rollback. Default: any time."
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
        type: object
    served: true
    storage: true
