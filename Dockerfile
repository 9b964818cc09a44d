# The server, run by an ordinary user. Models are downloaded into the volume /data.
FROM debian:12-slim AS build
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/micromamba
COPY . /src
RUN apt-get update && apt-get install -y --no-install-recommends \
    $(cat /src/cmake/packages.txt) binutils ca-certificates libc6-dev libcurl4-openssl-dev ninja-build
# Debian has the libraries, but not the compiler or CMake.
RUN micromamba create -y -p /opt/gcc -c conda-forge gxx=16 && \
    micromamba create -y -p /opt/cmake -c conda-forge cmake=4.4
RUN CXX=/opt/gcc/bin/g++ CXXFLAGS=--sysroot=/ /opt/cmake/bin/cmake -S /src -B /build -G Ninja && \
    ninja -C /build
# These libraries are compiled into the command, so their licences go with it.
RUN mkdir /notices && cp /src/LICENSE /src/THIRD_PARTY.md /notices && \
    for package in libboost1.74-dev libcli11-dev libxxhash-dev nlohmann-json3-dev; do \
        cp /usr/share/doc/$package/copyright /notices/$package; done

FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends \
    ca-certificates libcurl4 libfmt9 libhwy1 libmd0 libutf8proc2 zlib1g && \
    rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin mpnet && install -d -o mpnet /data
COPY --from=build /build/bin/mpnet /usr/local/bin/mpnet
COPY --from=build /opt/gcc/lib/libstdc++.so.6 /opt/gcc/lib/libgcc_s.so.1 /opt/gcc/lib/
COPY --from=build /notices /usr/share/doc/mpnet
ENV HF_HUB_CACHE=/data
USER 10001
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["mpnet", "serve", "--host", "0.0.0.0"]
