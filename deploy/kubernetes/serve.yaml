# Needs the token: kubectl create secret generic humdex --from-literal=token=...
apiVersion: apps/v1
kind: Deployment
metadata:
  name: humdex
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: { app: humdex }
  template:
    metadata:
      labels: { app: humdex }
    spec:
      automountServiceAccountToken: false
      # Kubernetes would otherwise set HUMDEX_PORT=tcp://... for the Service below, which humdex reads as --port.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: serve
          image: humdex:0.3.0
          args: [serve, /index, --host, 0.0.0.0, --http-port, "8080", --metrics-port, "9090", --workers, "2"]
          env:
            - name: HUMDEX_TOKEN
              valueFrom:
                secretKeyRef: { name: humdex, key: token }
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: http, containerPort: 8080 }
            - { name: metrics, containerPort: 9090 }
          startupProbe: { grpc: { port: 50051 }, periodSeconds: 1, failureThreshold: 90 }
          readinessProbe: { grpc: { port: 50051 }, periodSeconds: 2 }
          livenessProbe: { grpc: { port: 50051 }, periodSeconds: 10, timeoutSeconds: 5 }
          lifecycle:
            # Time for the Service to stop sending calls here, before SIGTERM closes the port.
            preStop: { exec: { command: [sleep, "5"] } }
          resources:
            requests: { cpu: "2", memory: 1Gi }
            # Allow for twice the index's size on disk: an update holds the old generation and the new.
            limits: { memory: 4Gi }
          securityContext: { readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: index, mountPath: /index, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: index, persistentVolumeClaim: { claimName: humdex-index, readOnly: true } }
        - { name: scratch, emptyDir: { sizeLimit: 256Mi } }
---
apiVersion: v1
kind: Service
metadata:
  name: humdex
spec:
  selector: { app: humdex }
  ports:
    - { name: grpc, port: 50051, appProtocol: kubernetes.io/h2c }
    - { name: http, port: 8080, appProtocol: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: humdex
spec:
  minAvailable: 1
  selector:
    matchLabels: { app: humdex }
