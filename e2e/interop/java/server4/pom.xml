<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>tminus</groupId>
    <artifactId>interop</artifactId>
    <version>1</version>
  </parent>
  <artifactId>server4</artifactId>
  <description>The name server and broker of RocketMQ's 4.9 line, as a source to import from.</description>

  <dependencies>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-broker</artifactId>
      <version>${server4.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-namesrv</artifactId>
      <version>${server4.version}</version>
    </dependency>
  </dependencies>
</project>
