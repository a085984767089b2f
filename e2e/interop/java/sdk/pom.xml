<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>tminus</groupId>
    <artifactId>interop</artifactId>
    <version>1</version>
  </parent>
  <artifactId>sdk</artifactId>
  <description>The driver of RocketMQ 5's Java SDK, which speaks gRPC.</description>

  <dependencies>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-client-java</artifactId>
      <version>${sdk.version}</version>
    </dependency>
    <dependency>
      <groupId>tminus</groupId>
      <artifactId>client5</artifactId>
      <version>${project.version}</version>
      <exclusions>
        <exclusion>
          <groupId>org.apache.rocketmq</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
