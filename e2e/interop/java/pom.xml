<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>tminus</groupId>
  <artifactId>interop</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <description>
    The Java programs that the interop tests start. "mvn compile" leaves each module's classes in target/classes and
    its libraries in target/classpath.txt, so that the tests can run them later without a network.
  </description>

  <modules>
    <module>client5</module>
    <module>client4</module>
    <module>client493</module>
    <module>admin5</module>
    <module>admin4</module>
    <module>spring</module>
    <module>sdk</module>
    <module>sdk-spring</module>
    <module>server</module>
    <module>server4</module>
  </modules>

  <properties>
    <rocketmq493.version>4.9.3</rocketmq493.version>
    <rocketmq4.version>4.9.8</rocketmq4.version>
    <server4.version>4.9.7</server4.version> <!-- the last broker of its line that is published for Maven -->
    <rocketmq5.version>5.5.0</rocketmq5.version>
    <starter.version>2.3.6</starter.version>
    <sdk.version>5.2.2</sdk.version>
    <sdk-starter.version>2.3.1</sdk-starter.version>
    <gson.version>2.11.0</gson.version>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
        <executions>
          <execution>
            <phase>compile</phase>
            <goals>
              <goal>build-classpath</goal>
            </goals>
            <configuration>
              <outputFile>${project.build.directory}/classpath.txt</outputFile>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
