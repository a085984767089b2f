<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>tminus</groupId>
    <artifactId>interop</artifactId>
    <version>1</version>
  </parent>
  <artifactId>admin4</artifactId>
  <description>The sources of admin5, built against the 4.9 line.</description>

  <dependencies>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-tools</artifactId>
      <version>${rocketmq4.version}</version>
    </dependency>
  </dependencies>

  <build>
    <sourceDirectory>../admin5/src/main/java</sourceDirectory>
  </build>
</project>
