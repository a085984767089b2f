<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>tminus</groupId>
    <artifactId>interop</artifactId>
    <version>1</version>
  </parent>
  <artifactId>spring</artifactId>
  <description>The driver of the Spring Boot starter, with the client version that the starter brings.</description>

  <dependencies>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-spring-boot-starter</artifactId>
      <version>${starter.version}</version>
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
