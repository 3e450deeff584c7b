# Objects that are easy to lose or garble on the way through Git.
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Service, metadata: {name: headless, namespace: trip}, spec: {clusterIP: None, ports: [{port: 53, protocol: UDP}]}}
- {apiVersion: v1, kind: Service, metadata: {name: elsewhere, namespace: trip}, spec: {type: ExternalName, externalName: db.example.com}}
- apiVersion: v1
  kind: Service
  metadata: {name: door, namespace: trip}
  spec:
    type: LoadBalancer
    externalTrafficPolicy: Local
    ipFamilyPolicy: PreferDualStack
    ports: [{name: chosen, port: 443, nodePort: 30044}, {name: allocated, port: 80}]
- apiVersion: trip.example.com/v1
  kind: Service
  metadata: {name: door, namespace: trip, finalizers: [example.com/cleanup]}
  spec: {clusterIP: mine, replicas: 3, huge: 9223372036854775807, tiny: 1.5e-9, nothing: [], blank: {}, nested: [[1], [], [{a: false}]]}
  status: {typed: by hand}
  beside: spec
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 1000}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: builder, namespace: trip}, automountServiceAccountToken: false, secrets: [{name: key}]}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: runner, namespace: trip}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: "trip:all"}
  aggregationRule: {clusterRoleSelectors: [{matchLabels: {trip: part}}]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: "trip:part", labels: {trip: part}}
  rules: &rules [{apiGroups: ["", "*"], resources: [pods], verbs: [list]}]
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: Editor, namespace: trip}, rules: *rules}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: editor, namespace: trip}, rules: *rules}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: .git, namespace: trip}, rules: *rules}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: "two words\nand a line", namespace: trip}, rules: *rules}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: con, namespace: trip}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: kustomization, namespace: trip}}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.long-name.end
    namespace: trip
  data: {"no": "off", mode: "0644", sexagesimal: "1:20", date: "2026-01-01", tilde: "~", lead: " a\nb", gaps: "a \n\n", dos: "a\r\n", split: "---\nb\n"}
  binaryData: {bytes: /wAB}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: disk, namespace: trip}
  spec: {storageClassName: "", volumeName: chosen, accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: generated-selector, namespace: trip}
  spec:
    suspend: true
    template: {spec: &pod {restartPolicy: Never, serviceAccountName: runner, containers: [{name: a, image: example.com/a}], volumes: [{name: tmp, emptyDir: {}}]}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: own-selector, namespace: trip}
  spec:
    suspend: true
    manualSelector: true
    selector: {matchLabels: {controller-uid: mine}}
    template: {metadata: {labels: {controller-uid: mine}}, spec: *pod}
- {apiVersion: v1, kind: Pod, metadata: {name: alone, namespace: trip}, spec: *pod}
- apiVersion: v1
  kind: Pod
  metadata: {name: pinned, namespace: trip}
  spec: {nodeName: node-7, serviceAccountName: builder, containers: [{name: a, image: example.com/a}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: scaled, namespace: trip}
  spec:
    selector: {matchLabels: {app: a}}
    template:
      metadata: {labels: {app: a}, annotations: {kubectl.kubernetes.io/default-container: a}}
      spec: {containers: [{name: a, image: example.com/a}]}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: scaled, namespace: trip}
  spec: {maxReplicas: 4, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: scaled}}
