# Runs can be short, and each one waits at its end until its last values have been scraped.
global:
  scrape_interval: 2s

scrape_configs:
  - job_name: gradwire
    http_sd_configs:
      - url: http://orchestrator:9470/targets
        refresh_interval: 2s
