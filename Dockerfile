FROM python:3.14-slim-trixie

# "scale,gpu" adds CUDA.
ARG EXTRAS=scale
COPY . /source
RUN pip install --no-cache-dir "/source[${EXTRAS}]" \
    && rm -r /source \
    && useradd --uid 1000 --create-home mvweb \
    && install -d -o mvweb /home/mvweb/data /home/mvweb/.cache

USER mvweb
WORKDIR /home/mvweb
ENV MVWEB_HOME=/home/mvweb/data PYTHONUNBUFFERED=1
EXPOSE 8000
ENTRYPOINT ["mvweb"]
CMD ["serve", "--host", "0.0.0.0"]
