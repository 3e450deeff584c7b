---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: gitbranches.configbutler.ai
spec:
  group: configbutler.ai
  names:
    categories:
    - reverser
    kind: GitBranch
    listKind: GitBranchList
    plural: gitbranches
    singular: gitbranch
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.repository
      name: Repository
      type: string
    - jsonPath: .spec.branch
      name: Branch
      type: string
    - jsonPath: .status.gitTargetCount
      name: Targets
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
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
        description: GitBranch claims one branch of a repository, as its only writer.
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
            description: GitBranchSpec describes a branch.
            properties:
              allowedGitTargets:
                description: Which GitTargets may write here. Without a grant none
                  may, not even in its own namespace.
                items:
                  description: Grant admits namespaces, with no scope.
                  properties:
                    consumerNamespaces:
                      description: ConsumerNamespaces picks namespaces of the cluster
                        that the controller runs in.
                      properties:
                        from:
                          description: Same is the namespace of the object that holds
                            the grant.
                          enum:
                          - Same
                          - Names
                          - Selector
                          - All
                          type: string
                        names:
                          description: A name also admits a namespace that is deleted
                            and made again.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 1024
                          type: array
                        selector:
                          description: Whoever can label a namespace can admit it,
                            so select on labels that tenants cannot set.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      required:
                      - from
                      type: object
                      x-kubernetes-validations:
                      - message: 'names goes with from: Names, which needs at least
                          one'
                        rule: (self.from == 'Names') == (has(self.names) && size(self.names)
                          > 0)
                      - message: 'selector goes with from: Selector, which needs one'
                        rule: (self.from == 'Selector') == has(self.selector)
                      - message: 'an empty selector would admit every namespace; write
                          from: All for that'
                        rule: '!has(self.selector) || has(self.selector.matchLabels)
                          && size(self.selector.matchLabels) > 0 || has(self.selector.matchExpressions)
                          && size(self.selector.matchExpressions) > 0'
                  required:
                  - consumerNamespaces
                  type: object
                maxItems: 64
                type: array
              branch:
                maxLength: 255
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: branch cannot be changed; make another GitBranch
                  rule: self == oldSelf
              gitProviderRef:
                description: Ref names an object, in any namespace.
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
                x-kubernetes-validations:
                - message: gitProviderRef cannot be changed; make another GitBranch
                  rule: self == oldSelf
              parentBranch:
                description: Where the branch starts if it does not exist. The default
                  is the repository's default branch.
                maxLength: 255
                minLength: 1
                type: string
            required:
            - branch
            - gitProviderRef
            type: object
            x-kubernetes-validations:
            - message: parentBranch cannot be changed; make another GitBranch
              rule: has(self.parentBranch) == has(oldSelf.parentBranch) && (!has(self.parentBranch)
                || self.parentBranch == oldSelf.parentBranch)
          status:
            default:
              observedGeneration: 0
            description: GitBranchStatus is what the controller found.
            properties:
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
              gitTargetCount:
                description: How many GitTargets the branch admits.
                format: int32
                type: integer
              lastPushNoticeAt:
                description: When a Git host last told of a push.
                format: date-time
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              relayedPushNotice:
                description: Changes when a replica that does not lead has taken a
                  delivery, which tells the leader.
                type: string
              remote:
                description: Remote is the branch as the server last showed it.
                properties:
                  commit:
                    description: Empty until the branch exists.
                    type: string
                  lastVerifiedAt:
                    format: date-time
                    type: string
                  parent:
                    description: Where the branch will start, while it does not exist.
                    properties:
                      branch:
                        type: string
                      commit:
                        type: string
                      state:
                        description: Found, Missing, or Unborn in an empty repository.
                        type: string
                    required:
                    - state
                    type: object
                  verifiedBy:
                    description: Push or Fetch.
                    type: string
                type: object
              repository:
                description: The repository as host/path, the same however its URL
                  is spelt.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
