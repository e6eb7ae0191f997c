# Run it again when the songs change: kubectl replace --force -f deploy/kubernetes/index.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: humdex-index
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, fsGroup: 10001, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: index
          image: humdex:0.3.0
          # The Job fails rather than remove a large share of the songs. If that is meant, add --allow-removals once.
          args: [index, /songs, /index]
          resources:
            requests: { cpu: "2", memory: 1Gi }
            # The indexer starts a process for each core of this limit. With none, it would count the node's.
            limits: { cpu: "2", memory: 4Gi }
          securityContext: { readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: songs, mountPath: /songs, readOnly: true }
            - { name: index, mountPath: /index }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: songs, persistentVolumeClaim: { claimName: humdex-songs, readOnly: true } }
        - { name: index, persistentVolumeClaim: { claimName: humdex-index } }
        - { name: scratch, emptyDir: { sizeLimit: 256Mi } }
