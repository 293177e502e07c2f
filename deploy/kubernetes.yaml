# Two replicas on a Redis of your own. Push the image and name it below. Then:
#     kubectl create secret generic askless --from-literal=redis-url=... --from-literal=api-keys=...
#     kubectl apply -f deploy/kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: askless
spec:
  replicas: 2
  selector:
    matchLabels: {app: askless}
  template:
    metadata:
      labels: {app: askless}
    spec:
      # Otherwise the Service below would set ASKLESS_PORT to its own URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 25
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: askless}
      containers:
        - name: askless
          image: askless:0.2.0
          env:
            - name: ASKLESS_REDIS_URL
              valueFrom:
                secretKeyRef: {name: askless, key: redis-url}
            - name: ASKLESS_API_KEY
              valueFrom:
                secretKeyRef: {name: askless, key: api-keys}
            - {name: ASKLESS_METRICS_PORT, value: "9090"}
            - {name: ASKLESS_LOG_FORMAT, value: json}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9090}
          readinessProbe:
            grpc: {port: 50051}
            periodSeconds: 2
            timeoutSeconds: 2
          # gRPC health follows the store, which restarting this pod would not mend.
          startupProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            tcpSocket: {port: grpc}
          lifecycle:
            # Callers learn that the pod is going before it stops taking calls.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            # The server and up to five workers take about 250 MB each, or 1.4 GiB. Full caches
            # and large requests add about 2 GiB. The rest is for a fit of a very large poll.
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 5Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: askless
spec:
  selector: {app: askless}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: askless
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: askless}
