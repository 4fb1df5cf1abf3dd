#!/usr/bin/env python3
"""From the Khronos registry, writes a wrapper for every function and a table of them."""

import argparse
import re
import xml.etree.ElementTree as ElementTree
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

# Types that are passed as something other than a pointer or a plain int. The wrappers use these in
# place of the real ones, since no one set of headers declares every function.
C_TYPES = {
    "void": "void",
    "float": "float GLfloat GLclampf",
    "double": "GLdouble GLclampd",
    "int8_t": "GLbyte",
    "uint8_t": "GLubyte GLboolean",
    "int16_t": "GLshort",
    "uint16_t": "GLushort GLhalfNV",
    "int32_t": "int Bool Status GLint GLsizei GLfixed GLclampx EGLint EGLNativeFileDescriptorKHR "
               "VLNode VLPath",
    "uint32_t": "unsigned_int GLenum GLuint GLbitfield GLhandleARB EGLBoolean EGLenum "
                "GLXVideoDeviceNV",
    "int64_t": "int64_t GLint64 GLint64EXT EGLnsecsANDROID",
    "uint64_t": "GLuint64 GLuint64EXT EGLTime EGLTimeKHR EGLTimeNV EGLuint64KHR EGLuint64NV",
    "intptr_t": "GLintptr GLintptrARB GLsizeiptr GLsizeiptrARB GLvdpauSurfaceNV EGLAttrib "
                "EGLAttribKHR EGLsizeiANDROID",
    "uintptr_t": "unsigned_long Colormap Font Pixmap Window GLXContextID GLXDrawable GLXPbuffer "
                 "GLXPbufferSGIX GLXPixmap GLXVideoCaptureDeviceNV GLXVideoSourceSGIX GLXWindow "
                 "EGLNativePixmapType EGLNativeWindowType",
    "void *": "GLDEBUGPROC GLDEBUGPROCAMD GLDEBUGPROCARB GLDEBUGPROCKHR GLVULKANPROCNV GLsync "
              "GLeglClientBufferEXT GLeglImageOES DMbuffer VLServer GLXContext GLXFBConfig "
              "GLXFBConfigSGIX __GLXextFuncPtr EGLDisplay EGLConfig EGLSurface EGLContext "
              "EGLClientBuffer EGLSync EGLSyncKHR EGLSyncNV EGLImage EGLImageKHR EGLLabelKHR "
              "EGLObjectKHR EGLDEBUGPROCKHR EGLStreamKHR EGLSetBlobFuncANDROID "
              "EGLGetBlobFuncANDROID EGLDeviceEXT EGLOutputLayerEXT EGLOutputPortEXT "
              "EGLNativeDisplayType __eglMustCastToProperFunctionPointerType",
}
BY_REGISTRY_TYPE = {name: c_type for c_type, names in C_TYPES.items() for name in names.split()}

# Patterns match a whole name, less its vendor suffix. The first match counts.
KINDS = {
    "OTHER": r"glDrawBuffers?(Indexed)?|glClear(Accum|Color|Depth|Index|Stencil).*",
    "DRAW": r"gl(Multi)?(Mode)?Draw.*|glEnd|glCallLists?|glCallCommandList|glRect.v?|glBitmap"
            r"|glEvalMesh[12]|gl(Stencil|Cover|StencilThenCover)(Fill|Stroke)Path.*",
    "CLEAR": r"glClear.*",
    "BLIT": r"glBlit.*|glCopy(Pixels|.*Image.*|.*BufferSubData)|glGenerate.*Mipmap|glAccum"
            r"|glNamedCopyBufferSubData|glResolveMultisampleFramebuffer",
    "DISPATCH": r"glDispatchCompute.*",
    "TEXTURE_UPLOAD": r"gl(Compressed)?(Tex|Texture|MultiTex)(Sub)?Image[123]D",
    "BUFFER_UPLOAD": r"gl(Named)?Buffer(Data|SubData|Storage)"
                     r"|gl(Map|Unmap|FlushMapped)(Named)?Buffer(Range)?",
    "BIND_FRAMEBUFFER": r"glBindFramebuffer",
    "SWAP": r"(egl|glX)SwapBuffers.*|eglPostSubBuffer|glFrameTerminator",
    "COMPILE": r"gl(CompileShader.*|LinkProgram|SpecializeShader|CreateShaderProgramv?"
               r"|ProgramBinary|ProgramString)",
    "WAIT": r"gl(Finish(Fence)?|Readn?Pixels|Getn?(Compressed)?Tex(ture)?(Sub)?Image"
            r"|Get(Named)?BufferSubData|GetQueryObject.*)|e?glClientWaitSync"
            r"|(egl|glX)Wait(GL|X|Client|Native|For.*|VideoSync)",
}

# What the profiler must follow, whether or not the function is timed.
ROLES = {
    "BEGIN": r"glBegin",
    "END": r"glEnd",
    "NEW_LIST": r"glNewList",
    "END_LIST": r"glEndList",
    "CALL_LIST": r"glCallList",
    "CALL_LISTS": r"glCallLists",
    "LIST_BASE": r"glListBase",
    "DELETE_LISTS": r"glDeleteLists",
    "BEGIN_FEEDBACK": r"gl(Begin|Resume)TransformFeedback",
    "END_FEEDBACK": r"gl(End|Pause)TransformFeedback",
    "BEGIN_QUERY": r"glBeginQuery(Indexed)?",
    "END_QUERY": r"glEndQuery(Indexed)?",
    "GET_PROC_ADDRESS": r"(egl|glX)GetProcAddress",
    "USE_PROGRAM": r"glUseProgram(Object)?",
    "LINK_PROGRAM": r"glLinkProgram",
    "PROGRAM_BINARY": r"glProgramBinary",
    "CREATE_PROGRAM": r"glCreateProgram(Object)?",
    "CREATE_SHADER_PROGRAM": r"glCreateShaderProgramv",
    "DELETE_PROGRAM": r"glDelete(Program|Object)",
    "BIND_PIPELINE": r"glBindProgramPipeline",
    "USE_STAGES": r"glUseProgramStages",
    "DELETE_PIPELINES": r"glDeleteProgramPipelines",
    "BIND_FRAMEBUFFER": r"glBindFramebuffer",
    "DELETE_FRAMEBUFFERS": r"glDeleteFramebuffers",
    "DELETE_TEXTURES": r"glDeleteTextures",
    "DELETE_BUFFERS": r"glDeleteBuffers",
    "PUSH_GROUP": r"glPushDebugGroup",
    "POP_GROUP": r"glPopDebugGroup",
    "LABEL": r"glObjectLabel",
    "TEXTURE_STORAGE": r"glTexStorage[23]D(Multisample)?|glTexImage[23]DMultisample",
    "FLUSH": r"glFlush",
    "SWAP": KINDS["SWAP"],
    "CREATE_CONTEXT": r"eglCreateContext|glXCreate(Context(Attribs|WithConfig)?|NewContext)",
    "MAKE_CURRENT": r"eglMakeCurrent|eglReleaseThread|glXMake(Context)?Current(Read)?",
    "DESTROY_CONTEXT": r"(egl|glX)DestroyContext",
    "TERMINATE": r"eglTerminate",
}

# Besides uploads, these work on one texture.
TEXTURE_WORK = {"yes": r"glGenerate.*Mipmap|gl(Copy|Clear)(Tex|Texture)(Sub)?Image([123]D)?"}

# The members of struct call_upload, and the parameters that can fill each.
UPLOAD_MEMBERS = {
    "target": ["target"],
    "object": ["texture", "buffer"],
    "format": ["internalformat", "internalFormat", "format", "usage"],
    "pixel_format": ["format"],
    "pixel_type": ["type"],
    "width": ["width"],
    "height": ["height"],
    "depth": ["depth"],
    "size_bytes": ["imageSize", "size", "length"],
}
CONTEXT_PARAMETERS = ["ctx", "share_context", "shareList", "share_list"]
MAX_ARGUMENTS = 4

# The kinds whose arguments are part of their state, and enum call_parameter by declaration.
KINDS_WITH_STATE = ("DRAW", "CLEAR", "BLIT", "DISPATCH")
PARAMETER_TYPES = {
    "p": r"GLenum mode",
    "e": r"GLenum \w+",
    "b": r"GLbitfield mask",
    "x": r"const void \*indices",
    "f": r"GL(float|double) \w+",
    "i": r"GL(int|sizei|short|fixed) \w+",
    "u": r"GL(uint|bitfield|boolean|intptr|sizeiptr) \w+",
}


@dataclass
class Function:
    name: str
    result: str
    parameters: dict[str, str]
    is_exported: bool
    declarations: list[str] = field(default_factory=list)  # of the parameters

    def classify(self, patterns: dict[str, str], default: str) -> str:
        for key, pattern in patterns.items():
            if re.fullmatch(f"({pattern})([A-Z]{{2,}})?", self.name):
                return key
        return default

    @property
    def kind(self) -> str:
        return self.classify(KINDS, "OTHER")

    @property
    def role(self) -> str:
        return self.classify(ROLES, "NONE")

    @property
    def has_object(self) -> bool:
        return self.kind.endswith("_UPLOAD") or bool(self.classify(TEXTURE_WORK, ""))

    @property
    def shown_parameters(self) -> dict[str, str]:
        """The type of each that is part of the call's state. Addresses are not."""
        return {name: letter for name, text in zip(self.parameters, self.declarations)
                for letter, pattern in reversed(PARAMETER_TYPES.items())
                if re.fullmatch(pattern, text)} if self.kind in KINDS_WITH_STATE else {}

    def argument(self, names: list[str]) -> str:
        """The first of these parameters that the function has, as the wrapper calls it."""
        order = list(self.parameters)
        return next((f"a{order.index(name)}" for name in names if name in order), "")


def parse_declaration(text: str) -> tuple[str, str]:
    """Gives the name and the C type of a parameter, or of a function less its parameters."""
    match = re.fullmatch(r"(.*?)(\w+)(\[.*\])?", text.strip(), re.DOTALL)
    if not match:
        raise SystemExit(f"cannot read the declaration '{text}'")
    declared, name, is_array = match.groups()
    if is_array or "*" in declared:
        return name, "void *"
    key = "_".join(word for word in declared.split() if word != "const")
    if key not in BY_REGISTRY_TYPE:
        raise SystemExit(f"add the type of '{text}' to C_TYPES in {__file__}")
    return name, BY_REGISTRY_TYPE[key]


def read_registry(path: Path) -> Iterator[Function]:
    root = ElementTree.parse(path).getroot()
    core = {command.get("name") for command in root.iterfind("feature/require/command")}
    for command in root.iterfind("commands/command"):
        (name, result), *parameters = (parse_declaration("".join(part.itertext()))
                                       for part in command if part.tag in ("proto", "param"))
        # Programs can reach EGL's extensions only through eglGetProcAddress.
        yield Function(name, result, dict(parameters), name in core or not name.startswith("egl"),
                       ["".join(part.itertext()) for part in command.iterfind("param")])


def describe_arguments(function: Function) -> str:
    """The statement that gives the profiler what it needs of a call's arguments."""
    if function.has_object:
        found = {member: function.argument(names) for member, names in UPLOAD_MEMBERS.items()
                 if function.kind.endswith("_UPLOAD") or member in ("target", "object")}
        for member, default in [("height", "1"), ("depth", "1"), ("size_bytes", "-1")]:
            found[member] = found.get(member) or default
        if "texunit" in function.parameters:
            del found["target"]  # of another unit than the active one, so it names no texture
        members = ", ".join(f".{member} = {value}" for member, value in found.items() if value)
        return f"\tcall.upload = (struct call_upload){{{members}}};\n"
    if function.role.endswith(("_CONTEXT", "_CURRENT")):
        values = [function.argument(CONTEXT_PARAMETERS) or "0", function.argument(["dpy"]) or "0"]
    elif function.role == "SWAP":
        values = [function.argument(["surface", "drawable"]) or "0"]
    elif function.role != "NONE":
        values = [f"a{index}" for index in range(min(len(function.parameters), MAX_ARGUMENTS))]
    else:
        values = []
    return "".join(f"\tcall.arguments[{index}] = (uintptr_t){value};\n"
                   for index, value in enumerate(values))


def keep_values(function: Function) -> str:
    return "".join(
        f"\tcall.values[{index}].{'real = (float)' if letter == 'f' else 'word = (uintptr_t)'}"
        f"{function.argument([name])};\n"
        for index, (name, letter) in enumerate(function.shown_parameters.items()))


def list_parameters(function: Function) -> str:
    listed = " ".join(letter + name for name, letter in function.shown_parameters.items())
    return f'"{listed}"' if function.kind in KINDS_WITH_STATE else "NULL"


def write_shortcut(index: int, function: Function, call: str) -> str:
    """For a call that a light frame only counts. The window system's may call GL in turn."""
    if (function.role != "NONE" or function.has_object or function.result != "void"
            or not re.match(r"gl[^X]", function.name) or function.kind not in ("OTHER", "DRAW")):
        return ""
    if function.kind == "DRAW":
        call = (f"uint32_t tick = capture_call_watch(); {call} "
                f"if (capture_call_has_stalled(tick)) call_leave_stalled({index});")
    return f"\tif (capture_call_skip({index})) {{ {call} return; }}\n"


def write_wrapper(index: int, function: Function) -> str:
    types = list(function.parameters.values())
    declared = ", ".join(f"{c_type} a{at}" for at, c_type in enumerate(types)) or "void"
    passed = ", ".join(f"a{at}" for at in range(len(types)))
    cast = f"({function.result} (*)({declared}))"
    direct = f"({cast}direct)({passed});"
    shortcut = write_shortcut(index, function, f"({cast}call_get_real({index}))({passed});")
    timed = f"({cast}call_enter(&call, {index}))({passed});"
    if function.result == "void":
        direct, timed = f"{{ {direct} return; }}", f"{timed}\n\tcall_leave(&call);"
    else:
        keep = "" if function.role == "NONE" else "\tcall.result = (uintptr_t)result;\n"
        direct = f"return {direct}"
        timed = f"{function.result} result = {timed}\n{keep}\tcall_leave(&call);\n\treturn result;"
    return (f"{'EXPORT' if function.is_exported else 'static'} {function.result}\n"
            f"{function.name}({declared})\n{{\n"
            f"\tcall_pointer direct = call_get_direct({index});\n\tif (direct) {direct}\n{shortcut}"
            f"\tstruct call call;\n{describe_arguments(function)}{keep_values(function)}"
            f"\t{timed}\n}}\n")


def write_source(functions: list[Function]) -> str:
    rows = (f'\t{{"{function.name}", (call_pointer){function.name}, PQ_CALL_{function.kind}, '
            f"ROLE_{function.role}, {int(function.has_object)}, {list_parameters(function)}}},\n"
            for function in functions)
    most_values = max(len(function.shown_parameters) for function in functions)
    return "".join([
        '/* Made by generate.py. */\n#include "layer/gl/calls/wrappers.h"\n\n',
        *(write_wrapper(index, function) for index, function in enumerate(functions)),
        "const struct call_function call_functions[] = {\n", *rows, "};\n",
        f"const unsigned int call_function_count = {len(functions)};\n",
        f'_Static_assert({len(functions)} <= CALL_MAX_WRAPPERS, "too many functions");\n',
        f'_Static_assert({most_values} <= ARRAY_SIZE(((struct call *)0)->values), "too many");\n',
    ])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("registries", type=Path, nargs="+", help="gl.xml, glx.xml and egl.xml")
    options = parser.parse_args()

    by_name = {function.name: function
               for path in options.registries for function in read_registry(path)}
    options.output.write_text(write_source([by_name[name] for name in sorted(by_name)]))


if __name__ == "__main__":
    main()
