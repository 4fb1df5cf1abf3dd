<?xml version="1.0" encoding="UTF-8"?>
<!--
  What limits a frame, a scope or a draw. docs/rules.md describes the format and says which
  thresholds are Intel's. Shares of time are divided by GpuBusy, so that idle time does not hide a
  bottleneck. The first name in each <when> is the one that few sets have.
-->
<rules>
  <source name="bound" title="Intel: Locate and Resolve CPU-GPU Bottlenecks"
          url="https://www.intel.com/content/www/us/en/developer/articles/technical/locate-and-resolve-cpu-gpu-bottlenecks.html"/>
  <source name="bottlenecks" title="Intel GPA User Guide: Bottlenecks Reference"
          url="https://www.intel.com/content/www/us/en/develop/documentation/gpa-user-guide/top/reference/bottlenecks-reference.html"/>
  <source name="cookbook" title="Intel GPA Cookbook: Performance Optimization for Intel Processor Graphics"
          url="https://intel.com/content/www/us/en/docs/gpa/cookbook/2024-2/performance-optimization-for-intel-processor.html"/>
  <source name="vertex" title="Intel VTune Profiler User Guide: VS EU Active"
          url="https://intel.com/content/www/us/en/docs/vtune-profiler/user-guide/2023-1/vs-eu-active.html"/>

  <rule name="idle" title="The GPU is mostly idle" level="run" source="bound"
        advice="The CPU or the display sets the pace. perfquery-cli analyze tells which.">
    <when>
      <test title="GPU busy" below="50" equation="$GpuBusy"/>
    </when>
  </rule>

  <rule name="geometry" title="Limited by geometry" min_clocks="20000" source="vertex"
        advice="Draw fewer or simpler vertices: cull earlier, use levels of detail, index the meshes and shrink their attributes.">
    <when>
      <test title="Vertex fetch holds up the pipeline" above="15" equation="$Vf*Bottleneck 100 FMUL $GpuBusy FDIV"/>
    </when>
    <when>
      <test title="Vertex shading holds up the pipeline" above="30" equation="$Vs*Bottleneck 100 FMUL $GpuBusy FDIV"/>
    </when>
    <when>
      <test title="Clipping holds up the pipeline" above="30" equation="$Cl*Bottleneck 100 FMUL $GpuBusy FDIV"/>
    </when>
    <when>
      <test title="Triangle setup holds up the pipeline" above="10" equation="$Sf*Bottleneck 100 FMUL $GpuBusy FDIV"/>
    </when>
    <when>
      <test title="Vertex fetch has input but no output" above="15"
            equation="$VERTEX_FETCH_INPUT_AVAILABLE* $VERTEX_FETCH_OUTPUT_READY* FSUB 100 FMUL $GpuBusy FDIV"/>
    </when>
    <when>
      <test title="Vertex threads among vertex and pixel threads" above="50"
            equation="$VsThreads 100 FMUL $VsThreads $PsThreads FADD FDIV"/>
      <test title="Vertex threads in 100 busy clocks" above="3" unit="number"
            equation="$VsThreads 10000 FMUL $GpuCoreClocks $GpuBusy FMUL FDIV"/>
    </when>
  </rule>

  <rule name="alu" title="Limited by shader arithmetic" min_clocks="20000" source="cookbook"
        advice="Shorten the shader: move work to the vertex stage or the CPU, lower the precision, avoid divergent branches, or shade fewer pixels.">
    <when>
      <test title="Execution units active" above="80" equation="$EuActive 100 FMUL $GpuBusy FDIV"/>
    </when>
  </rule>

  <rule name="sampler" title="Limited by the texture sampler" min_clocks="20000" source="bottlenecks"
        advice="Use smaller textures or mipmaps, a cheaper filter, a format with fewer bytes a texel, or fewer lookups.">
    <when>
      <test title="Samplers hold up the pipeline" above="15" equation="$SamplerBottleneck 100 FMUL $GpuBusy FDIV"/>
      <test title="Execution units stalled" above="10" equation="$EuStall 100 FMUL $GpuBusy FDIV"/>
    </when>
    <when>
      <test title="Samplers have input but no output" above="10"
            equation="$Sampler*Input*Available* $Sampler*Output*Ready* FSUB 100 FMUL $GpuBusy FDIV"/>
    </when>
  </rule>

  <rule name="l3" title="Limited by the L3 cache" min_clocks="20000" source="cookbook"
        advice="Read and write less from shaders, keep neighbouring threads on neighbouring addresses, avoid atomics on one address, and check for register spills.">
    <when>
      <test title="Shader accesses stalled on L3" above="25"
            equation="$NonSamplerShader*AccessStalledOnL3 100 FMUL $GpuBusy FDIV"/>
    </when>
    <when>
      <test title="An L3 bank is stalled" above="25" equation="$L3*Bank*Stalled 100 FMUL $GpuBusy FDIV"/>
    </when>
    <when>
      <test title="Shader traffic to L3, of its peak" above="70"
            equation="$L3ShaderThroughput.Peak 100 FMUL $GpuBusy FDIV"/>
      <test title="Execution units stalled" above="25" equation="$EuStall 100 FMUL $GpuBusy FDIV"/>
    </when>
    <when>
      <test title="The load/store cache has input but no output" above="25"
            equation="$LOAD_STORE_CACHE_INPUT_AVAILABLE* $LOAD_STORE_CACHE_OUTPUT_READY* FSUB 100 FMUL $GpuBusy FDIV"/>
    </when>
  </rule>

  <rule name="memory" title="Limited by memory bandwidth" min_clocks="20000" source="cookbook"
        advice="Move fewer bytes: compress textures, use smaller render targets and vertex formats, merge passes, and invalidate attachments that are not needed again.">
    <when>
      <test title="The memory request queue is full" above="30" equation="$GTRequestQueue*Full 100 FMUL $GpuBusy FDIV"/>
    </when>
    <when>
      <test title="Memory reads and writes, of the interface's peak" above="40"
            equation="$GtiReadThroughput.Peak $GtiWriteThroughput.Peak FADD 100 FMUL $GpuBusy FDIV"/>
      <test title="Execution units stalled" above="25" equation="$EuStall 100 FMUL $GpuBusy FDIV"/>
    </when>
  </rule>

  <rule name="backend" title="Limited by the pixel back end" min_clocks="20000" source="cookbook"
        advice="Write fewer pixels: draw front to back, turn off blending where it is not needed, and use fewer, smaller or less multisampled render targets.">
    <when>
      <test title="Shaded pixels wait to be written" above="10"
            equation="$PSOutput*Available $PixelValues*Ready FSUB 100 FMUL $GpuBusy FDIV"/>
    </when>
    <when>
      <test title="Shaded pixels wait to be written" above="10"
            equation="$PIXEL_POST_PROCESS_INPUT_AVAILABLE* $PIXEL_POST_PROCESS_OUTPUT_READY* FSUB 100 FMUL $GpuBusy FDIV"/>
    </when>
  </rule>

  <!-- Every bottleneck ahead of the shaders starves them too, hence the fallback. -->
  <rule name="occupancy" title="Too few threads to fill the GPU" min_clocks="20000" fallback="true" source="cookbook"
        advice="Make draws and dispatches larger, remove barriers and state changes between them, and use less shared memory for each work group.">
    <when>
      <test title="Thread slots occupied" below="30" equation="$EuThreadOccupancy 100 FMUL $GpuBusy FDIV"/>
      <test title="Execution units active" below="50" equation="$EuActive 100 FMUL $GpuBusy FDIV"/>
    </when>
    <when>
      <test title="Execution units that hold a thread" below="40"
            equation="$EuActive $EuStall FADD 100 FMUL $GpuBusy FDIV"/>
    </when>
  </rule>
</rules>
