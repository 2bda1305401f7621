"""What every tile program must obey, whatever data it runs on."""
