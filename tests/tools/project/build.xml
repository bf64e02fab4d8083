<project default="test">
  <property name="junit" value="/usr/share/java/junit4.jar:/usr/share/java/hamcrest.jar"/>
  <target name="test">
    <echo>Ant runs on ${java.vm.name}</echo>
    <javac srcdir="." destdir="${classes}" classpath="${junit}" fork="true" includeantruntime="false"/>
    <junit fork="true" haltonfailure="true">
      <classpath path="${classes}:${junit}"/>
      <formatter type="plain" usefile="false"/>
      <test name="ForkTest"/>
    </junit>
  </target>
</project>
