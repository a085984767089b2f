<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>tminus</groupId>
    <artifactId>interop</artifactId>
    <version>1</version>
  </parent>
  <artifactId>sdk-spring</artifactId>
  <description>The driver of the v5 Spring Boot starter, with the SDK version that the starter brings.</description>

  <dependencies>
    <!-- First, so that its logging configuration wins over the one inside the SDK. -->
    <dependency>
      <groupId>tminus</groupId>
      <artifactId>sdk</artifactId>
      <version>${project.version}</version>
      <exclusions>
        <exclusion>
          <groupId>org.apache.rocketmq</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-v5-client-spring-boot-starter</artifactId>
      <version>${sdk-starter.version}</version>
    </dependency>
  </dependencies>
</project>
