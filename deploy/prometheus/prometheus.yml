global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

# Compose's DNS gives a service one address for each replica.
scrape_configs:
  - job_name: tamiz-worker
    dns_sd_configs:
      - {names: [worker], type: A, port: 8080, refresh_interval: 10s}
  - job_name: tamiz-alerts
    dns_sd_configs:
      - {names: [alerts], type: A, port: 8080, refresh_interval: 10s}
