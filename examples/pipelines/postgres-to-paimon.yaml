# Keeps a Paimon table equal to a table of PostgreSQL. The server needs wal_level=logical, and the table REPLICA IDENTITY FULL.
# The Secret has HOST, PORT, PASSWORD and WAREHOUSE.
apiVersion: flinkyarn.io/v1beta1
kind: FlinkJob
metadata:
  name: postgres-to-paimon
spec:
  flinkVersion: "1.20"
  files:
    - {name: postgres-cdc.jar, uri: "hdfs:///jobs/flink-sql-connector-postgres-cdc-3.2.1.jar", as: classpath}
    - {name: paimon.jar, uri: "hdfs:///jobs/paimon-flink-1.20-1.2.0.jar", as: classpath}
    # Parquet needs this, and YARN's class path lacks it.
    - {name: mapreduce.jar, uri: "hdfs:///jobs/hadoop-mapreduce-client-core-3.5.0.jar", as: classpath}
  flinkConfiguration:
    execution.checkpointing.interval: 5s
  job:
    sql:
      variablesFrom:
        - secretRef: {name: postgres-to-paimon}
      script: |
        CREATE TABLE orders (id INT, customer STRING, PRIMARY KEY (id) NOT ENFORCED) WITH (
          'connector' = 'postgres-cdc', 'hostname' = '${HOST}', 'port' = '${PORT}',
          'username' = 'postgres', 'password' = '${PASSWORD}',
          'database-name' = 'postgres', 'schema-name' = 'public', 'table-name' = 'orders',
          'slot.name' = 'orders', 'decoding.plugin.name' = 'pgoutput');

        CREATE CATALOG lake WITH ('type' = 'paimon', 'warehouse' = '${WAREHOUSE}');
        CREATE DATABASE IF NOT EXISTS lake.shop;
        CREATE TABLE IF NOT EXISTS lake.shop.orders (id INT, customer STRING, PRIMARY KEY (id) NOT ENFORCED)
        WITH ('file.format' = 'parquet', 'bucket' = '1', 'write-buffer-size' = '32mb');

        INSERT INTO lake.shop.orders SELECT * FROM orders WHERE customer <> 'test';
