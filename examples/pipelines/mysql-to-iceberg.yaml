# Keeps an Iceberg table equal to a table of MySQL. The Secret has HOST, PORT, PASSWORD and WAREHOUSE.
apiVersion: flinkyarn.io/v1beta1
kind: FlinkJob
metadata:
  name: mysql-to-iceberg
spec:
  flinkVersion: "1.20"
  files:
    - {name: mysql-cdc.jar, uri: "hdfs:///jobs/flink-sql-connector-mysql-cdc-3.5.0.jar", as: classpath}
    - {name: mysql.jar, uri: "hdfs:///jobs/mysql-connector-j-8.3.0.jar", as: classpath}
    - {name: iceberg.jar, uri: "hdfs:///jobs/iceberg-flink-runtime-1.20-1.10.1.jar", as: classpath}
    # Parquet needs this, and YARN's class path lacks it.
    - {name: mapreduce.jar, uri: "hdfs:///jobs/hadoop-mapreduce-client-core-3.5.0.jar", as: classpath}
  flinkConfiguration:
    execution.checkpointing.interval: 5s
  job:
    sql:
      variablesFrom:
        - secretRef: {name: mysql-to-iceberg}
      script: |
        -- Each subtask takes one server id, so the range limits the parallelism.
        CREATE TABLE orders (id INT, customer STRING, PRIMARY KEY (id) NOT ENFORCED) WITH (
          'connector' = 'mysql-cdc', 'hostname' = '${HOST}', 'port' = '${PORT}',
          'username' = 'flink', 'password' = '${PASSWORD}', 'server-time-zone' = 'UTC',
          'database-name' = 'shop', 'table-name' = 'orders', 'server-id' = '5400-5407');

        CREATE CATALOG lake WITH ('type' = 'iceberg', 'catalog-type' = 'hadoop', 'warehouse' = '${WAREHOUSE}');
        CREATE DATABASE IF NOT EXISTS lake.shop;
        CREATE TABLE IF NOT EXISTS lake.shop.orders (id INT, customer STRING, PRIMARY KEY (id) NOT ENFORCED)
        WITH ('format-version' = '2', 'write.upsert.enabled' = 'true');

        INSERT INTO lake.shop.orders SELECT * FROM orders WHERE customer <> 'test';
