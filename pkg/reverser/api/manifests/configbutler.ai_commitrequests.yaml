---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: commitrequests.configbutler.ai
spec:
  group: configbutler.ai
  names:
    categories:
    - reverser
    kind: CommitRequest
    listKind: CommitRequestList
    plural: commitrequests
    singular: commitrequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.gitTargetRef.name
      name: Target
      type: string
    - jsonPath: .status.author
      name: Author
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.commit
      name: Commit
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha3
    schema:
      openAPIV3Schema:
        description: CommitRequest commits its creator's pending edits now, with a
          message of their own.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: CommitRequestSpec says what to save.
            properties:
              catchUp:
                default: AsDefinedOnClaim
                description: AfterPush has the target's applier claim apply the commit
                  at once.
                enum:
                - AsDefinedOnClaim
                - AfterPush
                type: string
              gitTargetRef:
                description: In a source cluster, the namespace must be given.
                properties:
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: The default is the namespace of the object that refers.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              message:
                description: The commit's message, taken literally.
                maxLength: 1024
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: must not be blank
                  rule: size(self.trim()) > 0
              whenNothingToCommit:
                default: Resolve
                description: Resolve ends the request without a commit.
                enum:
                - Resolve
                - CommitEmpty
                type: string
              window:
                default: {}
                description: RequestWindow says which of the creator's commit windows
                  to take over, and when to close it.
                properties:
                  attach:
                    default: CurrentOrNext
                    description: Next closes the open window first, and waits for
                      another.
                    enum:
                    - CurrentOrNext
                    - Next
                    type: string
                  attachTimeout:
                    default: 5s
                    description: How long to wait for a window.
                    maxLength: 32
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be 5m or less
                      rule: duration(self) <= duration('5m')
                  idleTimeout:
                    description: Commit after this long without a write.
                    maxLength: 32
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be 5m or less
                      rule: duration(self) <= duration('5m')
                  maxDuration:
                    default: 2s
                    description: Commit this long after attaching, at the latest.
                    maxLength: 32
                    pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                    type: string
                    x-kubernetes-validations:
                    - message: must be 5m or less
                      rule: duration(self) <= duration('5m')
                type: object
            required:
            - gitTargetRef
            type: object
            x-kubernetes-validations:
            - message: a CommitRequest cannot be changed; make another
              rule: self == oldSelf
            - message: CommitEmpty needs a message
              rule: self.whenNothingToCommit != 'CommitEmpty' || has(self.message)
          status:
            default:
              observedGeneration: 0
            description: CommitRequestStatus is how far the request has got.
            properties:
              appliedRevision:
                description: What the applier applied, once that includes the commit.
                type: string
              author:
                description: The user who created the request, as its audit event
                  has it.
                type: string
              branch:
                type: string
              commit:
                description: The commit, once it is on the remote.
                type: string
              conditions:
                description: |-
                  Ready, Reconciling and Stalled sum up the others. While Ready is not True,
                  its message gives the cause and the fix.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
