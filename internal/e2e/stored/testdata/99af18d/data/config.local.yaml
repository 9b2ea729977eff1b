version: 1
limits:
  store_age: 36500d
