<?xml version="1.0" encoding="UTF-8"?>
<!--
  New equations over an existing set. It loads no registers of its own, so it shares the kernel
  configuration of its base. Equations are postfix, and $Name is a counter of the set.
-->
<metrics>
  <set symbol_name="Geometry" name="Geometry efficiency" chipset="all" extends="Core">
    <counter symbol_name="VertexReuse" name="Vertex Reuse" data_type="float"
             semantic_type="ratio"
             description="Vertices submitted for each one shaded: 1 means no reuse."
             equation="$IaVertices $VsInvocations FDIV"/>
    <counter symbol_name="ClocksPerPrimitive" name="Clocks per Primitive" data_type="float"
             units="cycles" semantic_type="ratio"
             description="GPU clocks for each primitive submitted."
             equation="$GpuCoreClocks $IaPrimitives FDIV"/>
  </set>
</metrics>
