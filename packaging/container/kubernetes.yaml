# Three static members. Set the image and the pipeline, and make the secret first:
#   kubectl create secret generic orders --from-file=kafka-password --from-file=database-url
apiVersion: v1
kind: ConfigMap
metadata: {name: orders}
data:
  pipeline.yaml: |
    name: orders
    source:
      brokers: kafka:9093
      topics: [orders.placed]
      group: order-reporting
      # A pod that is back within the session gets its partitions again, with no rebalance.
      instance_id: ${POD_NAME}
      tls: true
      sasl:
        mechanism: SCRAM-SHA-512
        username: orders
        password: ${file:/etc/secrets/kafka-password}
    sinks:
      db:
        type: postgres
        url: ${file:/etc/secrets/database-url}
        table: orders
        mode: upsert
---
apiVersion: v1
kind: Service
metadata: {name: orders}
spec:
  clusterIP: None
  # A member whose sink is down must still be scraped.
  publishNotReadyAddresses: true
  selector: {app: orders}
  ports: [{name: admin, port: 9464}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: orders}
spec:
  serviceName: orders
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
    spec:
      # Above limits.shutdown.
      terminationGracePeriodSeconds: 35
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: penstock
          image: penstock
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports: [{name: admin, containerPort: 9464}]
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {cpu: "2", memory: 256Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: pipeline, mountPath: /etc/penstock}
            - {name: secrets, mountPath: /etc/secrets}
      volumes:
        - name: pipeline
          configMap: {name: orders}
        - name: secrets
          secret: {secretName: orders, defaultMode: 288} # 0440
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: orders}
spec:
  maxUnavailable: 1
  # A sink's outage makes every pod unready, and must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: orders}
