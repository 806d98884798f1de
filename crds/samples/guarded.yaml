# A canary with a question of your own, and backups in S3 every six hours. First create the
# Secret backup-keys, with the keys accessKeyId and secretAccessKey.
apiVersion: memsys.dev/v1alpha1
kind: MemorySystem
metadata:
  name: guarded
spec:
  profile: small
  canary:
    interval: 2m
    probes:
      - {question: "How do I reach staging?", answer: VPN, project: shop}
  backup:
    schedule: "0 */6 * * *"
    drillSchedule: "30 0 * * *"
    keep: 28
    maxAge: 13h
    s3:
      bucket: backups
      endpoint: https://s3.example.com
      secretName: backup-keys
  activity: {eventDays: 7, transcriptDays: 90}
  upgrade:
    timeout: 10m
